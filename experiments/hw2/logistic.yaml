# @package _global_
# Homework 2: logistic regression over a window of words and capitals.
defaults:
  - /tag/logistic
  - override /data: hw2
  - override /model/features: window
  - _self_

task:
  tag_ids: named:cs287/hw2/tags.dict

expect:
  metric: accuracy
  split: dev
  published: 76.5
  citation: CS287 students' write-ups, 2016
  floor: 92.0
