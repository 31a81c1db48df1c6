# @package _global_
# The medium LSTM with dropout on PTB (Zaremba, Sutskever and Vinyals, 2014).
defaults:
  - /papers/zaremba2014_small
  - _self_

model:
  steps: 35
  init: 0.05
  dropout: 0.5
  encoder: {hidden_dim: 650}

learner:
  epochs: 39
  factor: 0.8
  decay_after: 6

expect:
  metric: perplexity
  split: test
  published: 82.7
  citation: Zaremba et al., 2014
  floor: 84.0
  needs_gpu: true
