# @package _global_
# Classes: a BiLSTM with max pooling.
defaults:
  - /classify/cnn
  - override /model/encoder: lstm
  - _self_

model:
  encoder: {hidden_dim: 100}

learner:
  lr: 0.003
