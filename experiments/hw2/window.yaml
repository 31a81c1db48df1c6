# @package _global_
# Homework 2: Collobert's window network, with suffixes and prefixes.
defaults:
  - /tag/window
  - override /data: hw2
  - _self_

task:
  tag_ids: named:cs287/hw2/tags.dict

model:
  encoder: {activation: hardtanh}

expect:
  metric: accuracy
  split: dev
  published: 92.1
  citation: CS287 students' write-ups, 2016
  floor: 92.1
