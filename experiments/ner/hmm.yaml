# @package _global_
# Spans: a hidden Markov model with a suffix model.
defaults:
  - /base
  - override /model: hmm
  - override /learner: counting
  - _self_
