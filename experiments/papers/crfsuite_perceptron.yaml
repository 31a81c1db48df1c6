# @package _global_
# An averaged perceptron with CRFsuite's 19 templates on CoNLL-2000.
defaults:
  - /ner/perceptron
  - override /data: conll2000
  - override /model/features: crfsuite
  - _self_

data:
  columns: [word, pos, tag]

learner: {epochs: 10, margin: 0.0}

expect:
  metric: f1
  split: test
  floor: 93.4
