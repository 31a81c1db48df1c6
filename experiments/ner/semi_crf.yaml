# @package _global_
# Spans: a semi-CRF over feature templates and gazetteers.
defaults:
  - /base
  - override /model: semi_markov
  - override /learner: lbfgs
  - _self_
