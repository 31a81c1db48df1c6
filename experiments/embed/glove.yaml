# @package _global_
# Word vectors: GloVe, a fit to the logarithms of co-occurrence counts.
defaults:
  - /base
  - override /task: embedding
  - override /model: glove
  - override /learner: shards
  - _self_
