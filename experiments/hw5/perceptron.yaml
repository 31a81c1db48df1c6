# @package _global_
# Homework 5: the structured perceptron, averaged and with a margin.
defaults:
  - /ner/perceptron
  - override /data: hw5
  - _self_

expect:
  metric: f1
  split: dev
  published: 59.9
  citation: CS287 students' write-ups, 2016
  floor: 82.0
