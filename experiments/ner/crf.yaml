# @package _global_
# Spans: a linear-chain CRF over feature templates.
defaults:
  - /base
  - override /model: chain
  - override /model/features: names
  - override /learner: lbfgs
  - _self_
