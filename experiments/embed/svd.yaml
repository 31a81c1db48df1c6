# @package _global_
# Word vectors: the SVD of positive PMI.
defaults:
  - /base
  - override /task: embedding
  - override /model: svd
  - override /learner: counting
  - _self_
