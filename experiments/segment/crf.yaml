# @package _global_
# Words in unspaced text: a character CRF that learns from spaced text.
defaults:
  - /base
  - override /task: words
  - override /model: chain
  - override /model/features: characters
  - override /learner: lbfgs
  - _self_
