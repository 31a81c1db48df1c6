# @package _global_
# Words in unspaced text: the likeliest spacing under a feed-forward model of characters.
defaults:
  - /base
  - override /task: spacing
  - override /model: window_lm
  - _self_

model:
  embedders:
    words: {dim: 16}
  encoder: {causal: true, width: 6, hidden_dim: 256, activation: relu}

learner:
  epochs: 6
  patience: null
  batch_size: 512  # characters
  min_batches: 100
  lr: 0.01
  sparse_lr: null
