# @package _global_
# The small character-aware LSTM on PTB (Kim, Jernite, Sontag and Rush, 2016).
defaults:
  - /lm/char_aware
  - override /data: ptb
  - override /learner/optimizer: sgd
  - _self_

model:
  init: 0.05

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
  published: 92.3
  citation: Kim et al., 2016
  floor: 94.0
