# @package _global_
# The large word-level baseline on PTB (Kim, Jernite, Sontag and Rush, 2016).
defaults:
  - /papers/kim2016_word_small
  - _self_

model:
  encoder: {hidden_dim: 650}

expect:
  metric: perplexity
  split: test
  published: 85.4
  citation: Kim et al., 2016
  floor: 87.0
  needs_gpu: true
