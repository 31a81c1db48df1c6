# @package _global_
# Language: a feed-forward network over the last five words.
defaults:
  - /base
  - override /task: language
  - override /model: window_lm
  - override /learner/optimizer: adamw
  - _self_

task:
  max_words: 50000

model:
  input_dropout: 0.1
  dropout: 0.2
  embedders:
    words: {dim: 100}
  encoder: {causal: true, width: 5, hidden_dim: 256, activation: tanh}

learner:
  epochs: 4
  patience: null
  batch_size: 2048  # tokens
  min_batches: 100
  lr: 0.007
  sparse_lr: null
