# @package _global_
# The small word-level baseline on PTB (Kim, Jernite, Sontag and Rush, 2016).
defaults:
  - /papers/zaremba2014_small
  - _self_

model:
  steps: 35
  init: 0.05
  dropout: 0.5
  input_dropout: 0.0

learner:
  epochs: 25
  schedule: plateau
  decay_after: null
  min_gain: 1.0

expect:
  metric: perplexity
  split: test
  published: 97.6
  citation: Kim et al., 2016
  floor: 99.5
