# @package _global_
# A CRF with CRFsuite's 19 templates on CoNLL-2000 (Okazaki, 2007).
defaults:
  - /ner/crf
  - override /data: conll2000
  - override /model/features: crfsuite
  - _self_

data:
  columns: [word, pos, tag]

learner: {l2: 1.0}

expect:
  metric: f1
  split: test
  floor: 93.6
