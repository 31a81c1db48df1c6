# A (bidirectional) LSTM.
_target_: dnlp.nn.LSTMEncoder
hidden_dim: 200  # in each direction
layers: 1
bidirectional: true
dropout: 0.3  # between layers
