# @package _global_
# Homework 5: the structured perceptron, with no averaging and no margin.
defaults:
  - /hw5/perceptron
  - _self_

learner: {averaged: false, margin: 0.0}

expect: {floor: 72.0}
