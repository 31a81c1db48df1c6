# @package _global_
# Classes: Kim's CNN, which tunes its word vectors. Without vectors=, they start at random.
defaults:
  - /base
  - override /task: classes
  - override /model: classifier
  - override /model/embedders/case: table
  - _self_

task:
  lowercase: false  # the embedders see to that

learner:
  epochs: 10
  batch_size: 50
  min_batches: 300
  lr: 0.001
  sparse_lr: 5.0
