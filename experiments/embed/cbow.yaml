# @package _global_
# Word vectors: each word is predicted by the mean of its neighbours.
defaults:
  - /embed/skipgram
  - _self_

model:
  method: cbow

learner:
  lr: 0.05
