# A (bidirectional) simple recurrent network.
_target_: dnlp.nn.RNNEncoder
hidden_dim: 200  # in each direction
layers: 1
bidirectional: true
dropout: 0.3  # between layers
