# @package _global_
# Homework 3: a bigram with Laplace smoothing.
defaults:
  - /lm/ngram
  - override /data: ptb
  - _self_

model:
  order: 2
  smoothing: laplace
  alpha: 0.01

expect:
  metric: perplexity
  split: dev
  published: 295.0
  citation: CS287 students' write-ups, 2016
  floor: 300.0
