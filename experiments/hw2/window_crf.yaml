# @package _global_
# Homework 2: the window network with GloVe and a sentence-level loss.
defaults:
  - /hw2/window_glove
  - override /model/head: crf
  - _self_

expect:
  published: 97.2
  citation: Collobert et al., 2011, SLL+LM2 on the test sections
