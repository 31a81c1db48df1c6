# @package _global_
# Homework 3: a maximum-likelihood bigram, whose perplexity on new text is infinite.
defaults:
  - /lm/ngram
  - override /data: ptb
  - _self_

model:
  order: 2
  smoothing: none

expect:
  metric: perplexity
  split: dev
  floor: .inf
