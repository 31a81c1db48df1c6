# @package _global_
# Trees: a BiLSTM that scores spans, with a CRF over binary trees.
defaults:
  - /base
  - override /task: trees
  - override /model: parser
  - _self_

model:
  encoder: {layers: 2}

learner: {epochs: 20, batch_size: 16}
