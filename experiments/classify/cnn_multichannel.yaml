# @package _global_
# Classes: Kim's CNN over a frozen and a tuned copy of the vectors.
defaults:
  - /classify/cnn
  - override /model/embedders/frozen: table
  - _self_
