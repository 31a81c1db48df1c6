# @package _global_
# Classes: multinomial naive Bayes over n-grams.
defaults:
  - /base
  - override /task: classes
  - override /model: multinomial
  - override /learner: counting
  - _self_
