# A semi-Markov model over sparse features of spans.
defaults:
  - _self_
  - features: spans

_target_: dnlp.models.semi_crf.SemiMarkovTagger
pairs: frequent  # which (feature, label) pairs have weights: seen, frequent or all
min_count: 1     # rarer features have none
max_length: null  # of a span; by default, the longest in the training data
