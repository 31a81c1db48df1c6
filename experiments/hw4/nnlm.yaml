# @package _global_
# Homework 4: spaces restored by a feed-forward model of characters.
defaults:
  - /segment/nnlm
  - override /data: hw4
  - _self_

expect:
  metric: squared_error
  split: test
  published: 3.2
  citation: CS287 students' write-ups, 2016
  floor: 3.2
