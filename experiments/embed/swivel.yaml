# @package _global_
# Word vectors: Swivel, a fit to the PMI of every pair of words.
defaults:
  - /base
  - override /task: embedding
  - override /model: swivel
  - override /learner: shards
  - _self_

learner:
  epochs: 40
  lr: 0.1
