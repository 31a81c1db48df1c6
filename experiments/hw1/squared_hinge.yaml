# @package _global_
# Homework 1, optional: an SVM with the squared hinge.
defaults:
  - /classify/svm
  - override /data: sst1
  - _self_

expect:
  metric: accuracy
  split: test
  published: 40.7
  citation: Socher et al., 2013
  floor: 39.0
