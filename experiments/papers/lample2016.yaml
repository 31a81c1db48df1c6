# @package _global_
# Character BiLSTM + BiLSTM-CRF on CoNLL-2003 (Lample et al., 2016).
# docs/studies.md lists what differs from the paper.
defaults:
  - /ner/lstm_crf
  - override /data: conll2003
  - override /model/embedders/chars: lstm
  - override /model/embedders/case: none
  - override /learner/optimizer: sgd
  - _self_

vectors: glove.6B.100d.txt

model:
  embedders:
    words: {dropout: 0.02}
  encoder: {hidden_dim: 100}

learner:
  epochs: 48
  patience: null
  lr: 0.08
  sparse_lr: 0.2
  optimizer: {weight_decay: 1.0e-5}

expect:
  metric: f1
  split: test
  published: 90.94
  citation: Lample et al., 2016
  floor: 90.5
