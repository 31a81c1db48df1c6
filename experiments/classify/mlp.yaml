# @package _global_
# Classes: a feed-forward network over the mean of the words' vectors.
defaults:
  - /classify/cnn
  - override /model/encoder: none
  - _self_

model:
  pooling: mean
  hidden_dim: 200
  dropout: 0.3

learner:
  lr: 0.003
