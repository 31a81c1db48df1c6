# @package _global_
# Homework 3: Bengio's feed-forward network, with vectors of at most unit length.
defaults:
  - /lm/nnlm
  - override /data: ptb
  - _self_

model:
  max_norm: 1.0

expect:
  metric: perplexity
  split: test
  floor: 160.0
