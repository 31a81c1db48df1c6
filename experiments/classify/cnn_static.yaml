# @package _global_
# Classes: Kim's CNN over frozen vectors.
defaults:
  - /classify/cnn
  - _self_

model:
  embedders:
    words: {freeze: true}
