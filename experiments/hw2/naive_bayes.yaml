# @package _global_
# Homework 2: naive Bayes over a window of words and capitals.
defaults:
  - /tag/naive_bayes
  - override /data: hw2
  - override /model/features: window
  - _self_

task:
  tag_ids: named:cs287/hw2/tags.dict

expect:
  metric: accuracy
  split: dev
  published: 91.3
  citation: CS287 students' write-ups, 2016
  floor: 88.0
