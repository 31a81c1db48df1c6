# Stacked convolutions over tokens.
_target_: dnlp.nn.ConvEncoder
hidden_dim: 300
width: 3
layers: 3
activation: relu
dropout: 0.2  # between layers
