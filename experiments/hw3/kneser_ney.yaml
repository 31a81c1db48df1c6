# @package _global_
# Homework 3, optional: a trigram with Kneser-Ney smoothing.
defaults:
  - /lm/ngram
  - override /data: ptb
  - _self_

model:
  order: 3

expect:
  metric: perplexity
  split: dev
  floor: 160.0
