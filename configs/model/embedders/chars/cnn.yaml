# Convolutions over characters, with optional highway layers.
_target_: dnlp.nn.CharCNN
dim: 30
widths: [3]
filters: 50
highways: 0
dropout: 0.0
