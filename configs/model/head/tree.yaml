# For parsers: a CRF over binary trees.
_target_: dnlp.nn.TreeHead
hidden_dim: 128
