# @package _global_
# Classes: Kim's CNN over frozen vectors.
defaults:
  - /classify/cnn
  - _self_

model:
  embedders:
    words: {freeze: true, fill_gaps: true}  # or all words outside the vectors would be one

learner:
  epochs: 20
