# @package _global_
# Spans: a maximum-entropy Markov model over feature templates.
defaults:
  - /base
  - override /model: memm
  - override /model/features: names
  - override /learner: lbfgs
  - _self_
