# @package _global_
# Homework 1: logistic regression, by minibatch SGD.
defaults:
  - /classify/logistic
  - override /data: sst1
  - override /learner: sgd
  - _self_

learner:
  epochs: 10
  batch_size: 128
  lr: 3.0

expect:
  metric: accuracy
  split: test
  published: 39.2
  citation: CS287 students' write-ups, 2016
  floor: 40.5
