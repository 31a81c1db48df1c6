# @package _global_
# Words in unspaced text: the likeliest spacing under an LSTM over characters.
defaults:
  - /base
  - override /task: spacing
  - override /model: recurrent_lm
  - _self_

model:
  steps: 50
  init: 0.05
  dropout: 0.1
  embedders:
    words: {dim: 16}
  encoder: {hidden_dim: 256, layers: 1, bidirectional: false}

learner:
  epochs: 6
  patience: null
  batch_size: 20
  lr: 0.01
  sparse_lr: null
