# @package _global_
# Classes: fastText, a softmax over the mean of the n-grams' vectors.
defaults:
  - /base
  - override /task: classes
  - override /model: fasttext
  - override /learner: online
  - _self_
