# @package _global_
# Character CNN + BiLSTM-CRF on CoNLL-2003 (Ma and Hovy, 2016).
# docs/studies.md lists what differs from the paper.
defaults:
  - /ner/lstm_crf
  - override /data: conll2003
  - override /learner/optimizer: sgd
  - _self_

vectors: glove.6B.100d.txt

model:
  embedders:
    words: {dropout: 0.02}
    chars: {dim: 32, filters: 100, dropout: 0.15}
  encoder: {hidden_dim: 256}

learner:
  epochs: 48
  patience: null
  lr: 0.08
  sparse_lr: 0.2
  optimizer: {weight_decay: 1.0e-5}

expect:
  metric: f1
  split: test
  published: 91.21
  citation: Ma and Hovy, 2016
  floor: 91.0
