# A maximum-entropy Markov model over sparse features.
defaults:
  - _self_
  - features: words

_target_: dnlp.models.memm.MEMM
pairs: frequent  # which (feature, label) pairs have weights: seen, frequent or all
min_count: 1     # rarer features have none
constrained: true  # keep to the tag scheme
