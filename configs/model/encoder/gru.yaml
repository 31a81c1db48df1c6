# A (bidirectional) GRU.
_target_: dnlp.nn.GRUEncoder
hidden_dim: 200  # in each direction
layers: 1
bidirectional: true
dropout: 0.3  # between layers
