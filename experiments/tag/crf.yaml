# @package _global_
# Token tags: a linear-chain CRF over feature templates.
defaults:
  - /base
  - override /task: tokens
  - override /model: chain
  - override /learner: lbfgs
  - _self_
