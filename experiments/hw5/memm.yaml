# @package _global_
# Homework 5: a maximum-entropy Markov model.
defaults:
  - /ner/memm
  - override /data: hw5
  - _self_

expect:
  metric: f1
  split: dev
  published: 45.1
  citation: CS287 students' write-ups, 2016
  floor: 78.0
