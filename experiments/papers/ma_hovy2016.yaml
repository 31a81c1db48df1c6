# @package _global_
# Character CNN + BiLSTM-CRF on CoNLL-2003 (Ma and Hovy, 2016).
# docs/results.md lists what differs from the paper.
defaults:
  - /ner/lstm_crf
  - override /data: conll2003
  - _self_

vectors: glove.6B.100d.txt

model:
  embedders:
    words: {lowercase: false}
    chars: {dim: 32, filters: 128, dropout: 0.15}

learner:
  epochs: 45
  patience: null
  optimizer: {weight_decay: 0.03}

expect:
  metric: f1
  split: test
  published: 91.21
  citation: Ma and Hovy, 2016
  floor: 91.0
