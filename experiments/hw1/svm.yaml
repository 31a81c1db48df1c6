# @package _global_
# Homework 1: a multiclass SVM, by minibatch SGD.
defaults:
  - /hw1/logistic
  - _self_

model:
  loss: multiclass_hinge
  c: 0.1

expect:
  published: 40.9
  floor: 39.0
