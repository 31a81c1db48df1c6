# @package _global_
# Homework 5: a smoothed hidden Markov model.
defaults:
  - /ner/hmm
  - override /data: hw5
  - _self_

expect:
  metric: f1
  split: dev
  published: 65.7
  citation: CS287 students' write-ups, 2016
  floor: 65.7
