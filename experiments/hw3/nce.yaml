# @package _global_
# Homework 3: the same network, trained by noise-contrastive estimation.
defaults:
  - /hw3/nnlm
  - override /model/head: nce
  - _self_
