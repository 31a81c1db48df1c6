# @package _global_
# Language: an LSTM that reads each word's spelling, by a CNN and a highway layer.
defaults:
  - /base
  - override /task: language
  - override /model: recurrent_lm
  - override /model/embedders/words: none
  - override /model/embedders/chars: cnn
  - override /learner/optimizer: adamw
  - _self_

task:
  max_words: 50000

model:
  dropout: 0.5
  embedders:
    chars: {dim: 15, widths: [1, 2, 3, 4, 5, 6], filters: [25, 50, 75, 100, 125, 150], highways: 1}
  encoder: {hidden_dim: 300, layers: 2, bidirectional: false, dropout: 0.5}

learner:
  epochs: 20
  patience: 5
  batch_size: 20
