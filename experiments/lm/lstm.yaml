# @package _global_
# Language: a two-layer LSTM with carried state, dropout and tied vectors.
defaults:
  - /base
  - override /task: language
  - override /model: recurrent_lm
  - override /learner/optimizer: adamw
  - _self_

task:
  max_words: 50000

model:
  tied: true
  input_dropout: 0.3
  dropout: 0.3
  embedders:
    words:
      dim: ${model.encoder.hidden_dim}
  encoder: {hidden_dim: 200, layers: 2, bidirectional: false, dropout: 0.2}

learner:
  epochs: 10
  patience: 5
  batch_size: 20
  lr: 0.003
  sparse_lr: null
