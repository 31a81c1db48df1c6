# A softmax for each token.
_target_: dnlp.nn.SoftmaxHead
constrained: true  # keep to the tag scheme in decoding
