# @package _global_
# Classes: logistic regression over n-grams.
defaults:
  - /base
  - override /task: classes
  - override /model: linear
  - override /learner: dual
  - _self_
