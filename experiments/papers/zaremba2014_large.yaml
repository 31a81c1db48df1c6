# @package _global_
# The large LSTM with dropout on PTB (Zaremba, Sutskever and Vinyals, 2014).
defaults:
  - /papers/zaremba2014_small
  - _self_

model:
  steps: 35
  init: 0.04
  dropout: 0.65
  encoder: {hidden_dim: 1500}

learner:
  epochs: 55
  clip: 10.0
  factor: 0.8696  # 1 / 1.15
  decay_after: 14

expect:
  metric: perplexity
  split: test
  published: 78.4
  citation: Zaremba et al., 2014
  floor: 80.0
  needs_gpu: true
