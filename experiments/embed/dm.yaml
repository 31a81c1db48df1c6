# @package _global_
# Document vectors: a document joins each context of CBOW.
defaults:
  - /embed/dbow
  - _self_

model:
  method: dm
  window: 5

learner:
  lr: 0.05
