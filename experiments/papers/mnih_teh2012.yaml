# @package _global_
# A log-bilinear model of two words, trained by NCE on PTB (Mnih and Teh, 2012).
defaults:
  - /lm/nce
  - override /data: ptb
  - _self_

model:
  input_dropout: 0.0
  dropout: 0.0
  encoder: {width: 2, hidden_dim: 100, activation: linear}

learner:
  batch_size: 1000
  lr: 0.005

expect:
  metric: perplexity
  split: test
  published: 159.1
  citation: Mnih and Teh, 2012
  floor: 165.0
