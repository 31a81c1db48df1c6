# @package _global_
# Token tags: Collobert's window network, with a softmax for each token.
defaults:
  - /tag/lstm
  - override /model/encoder: window
  - override /model/embedders/affixes: many
  - _self_

model:
  dropout: 0.3
  embedders:
    words: {singleton_dropout: 0.4}
  encoder: {activation: relu}

learner:
  epochs: 20
  sparse_lr: 0.3
