# A linear chain over sparse features: a CRF or a perceptron.
defaults:
  - _self_
  - features: words

_target_: dnlp.models.linear.FeatureTagger
pairs: frequent  # which (feature, label) pairs have weights: seen, frequent or all
min_count: 1     # rarer features have none
transitions: true
constrained: true  # keep to the tag scheme
