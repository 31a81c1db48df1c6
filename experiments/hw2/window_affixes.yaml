# @package _global_
# Homework 2: the window network with GloVe, prefixes and suffixes.
defaults:
  - /hw2/window_glove
  - override /model/embedders/affixes: many
  - _self_

expect: {published: 96.6}
