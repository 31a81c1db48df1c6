# A CRF over binary trees, with sparse features of their spans.
defaults:
  - _self_
  - features: phrases

_target_: dnlp.models.parsing.linear.FeatureParser
pairs: frequent    # which (feature, label) pairs have weights: seen, frequent or all
min_count: 1       # rarer features have none
decode: posterior  # the most right brackets, as expected; or viterbi, the likeliest tree
