# @package _global_
# Word vectors: each word is predicted by each of its neighbours.
defaults:
  - /base
  - override /task: embedding
  - override /model: word2vec
  - override /learner: lock_free
  - _self_
