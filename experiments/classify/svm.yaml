# @package _global_
# Classes: a linear SVM over n-grams.
defaults:
  - /classify/logistic
  - _self_

model:
  loss: squared_hinge
  c: 0.1
