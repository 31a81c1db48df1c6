# A feed-forward network over a window of tokens.
_target_: dnlp.nn.WindowEncoder
hidden_dim: 300
width: 5
layers: 1
activation: hardtanh
dropout: 0.2  # between layers
