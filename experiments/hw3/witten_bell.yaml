# @package _global_
# Homework 3: a bigram with Witten-Bell smoothing.
defaults:
  - /lm/ngram
  - override /data: ptb
  - _self_

model:
  order: 2
  smoothing: witten_bell

expect:
  metric: perplexity
  split: dev
  published: 215.0
  citation: CS287 students' write-ups, 2016
  floor: 234.0
