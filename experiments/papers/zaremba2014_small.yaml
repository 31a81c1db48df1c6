# @package _global_
# The small LSTM, with no dropout, on PTB (Zaremba, Sutskever and Vinyals, 2014).
defaults:
  - /lm/lstm
  - override /data: ptb
  - override /learner/optimizer: sgd
  - _self_

model:
  steps: 20
  tied: false
  init: 0.1
  dropout: 0.0
  input_dropout: ${model.dropout}
  encoder:
    hidden_dim: 200
    dropout: ${model.dropout}

learner:
  epochs: 13
  patience: null
  lr: 1.0
  sparse_lr: ${learner.lr}
  schedule: exponential
  factor: 0.5
  decay_after: 4
  optimizer: {momentum: 0.0}

expect:
  metric: perplexity
  split: test
  published: 114.5
  citation: Zaremba et al., 2014
  floor: 116.0
