# @package _global_
# Token tags: a maximum-entropy Markov model over feature templates.
defaults:
  - /base
  - override /task: tokens
  - override /model: memm
  - override /learner: lbfgs
  - _self_
