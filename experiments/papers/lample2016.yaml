# @package _global_
# Character BiLSTM + BiLSTM-CRF on CoNLL-2003 (Lample et al., 2016).
# docs/results.md lists what differs from the paper.
defaults:
  - /ner/lstm_crf
  - override /data: conll2003
  - override /model/embedders/chars: lstm
  - override /model/embedders/case: none
  - _self_

vectors: glove.6B.100d.txt

model:
  embedders:
    words: {lowercase: false}
  encoder: {hidden_dim: 100}

learner:
  epochs: 40
  patience: null
  lr: 0.003
  optimizer: {weight_decay: 0.03}

expect:
  metric: f1
  split: test
  published: 90.94
  citation: Lample et al., 2016
  floor: 90.5
