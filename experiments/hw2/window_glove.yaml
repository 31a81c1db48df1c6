# @package _global_
# Homework 2: the window network with GloVe.
defaults:
  - /hw2/window
  - _self_

vectors: glove.6B.100d.txt

expect:
  published: 96.5
  floor: 95.5
