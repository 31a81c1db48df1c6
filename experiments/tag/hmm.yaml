# @package _global_
# Token tags: a hidden Markov model with a suffix model.
defaults:
  - /base
  - override /task: tokens
  - override /model: hmm
  - override /learner: counting
  - _self_
