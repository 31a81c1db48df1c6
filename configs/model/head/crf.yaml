# A linear-chain CRF.
_target_: dnlp.nn.CRFHead
constrained: true  # keep to the tag scheme, in training and decoding
