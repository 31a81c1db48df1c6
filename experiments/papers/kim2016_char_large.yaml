# @package _global_
# The large character-aware LSTM on PTB (Kim, Jernite, Sontag and Rush, 2016).
defaults:
  - /lm/char_aware
  - override /data: ptb
  - override /learner/optimizer: sgd
  - _self_

model:
  init: 0.05
  embedders:
    chars:
      widths: [1, 2, 3, 4, 5, 6, 7]
      filters: [50, 100, 150, 200, 200, 200, 200]
      highways: 2
  encoder: {hidden_dim: 650}

learner:
  epochs: 25
  patience: null
  lr: 1.0
  schedule: plateau
  factor: 0.5
  min_gain: 1.0
  optimizer: {momentum: 0.0}

expect:
  metric: perplexity
  split: test
  published: 78.9
  citation: Kim et al., 2016
  floor: 80.5
  needs_gpu: true
