# @package _global_
# Classes: an SVM over n-grams scaled by naive Bayes.
defaults:
  - /base
  - override /task: classes
  - override /model: nbsvm
  - override /learner: dual
  - _self_
