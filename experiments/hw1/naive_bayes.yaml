# @package _global_
# Homework 1: multinomial naive Bayes.
defaults:
  - /classify/naive_bayes
  - override /data: sst1
  - _self_

expect:
  metric: accuracy
  split: test
  published: 39.9
  citation: CS287 students' write-ups, 2016
  floor: 40.5
