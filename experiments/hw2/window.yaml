# @package _global_
# Homework 2: Collobert's window network over words and capitals.
defaults:
  - /tag/window
  - override /data: hw2
  - override /model/embedders/affixes: none
  - _self_

task:
  tag_ids: named:cs287/hw2/tags.dict

model:
  embedders:
    words: {dropout: 0.02, singleton_dropout: 0.3}
  encoder: {activation: hardtanh}

learner: {sparse_lr: 2.0}

expect:
  metric: accuracy
  split: dev
  published: 92.1
  citation: CS287 students' write-ups, 2016
  floor: 92.1
