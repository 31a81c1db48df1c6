# @package _global_
# Token tags: logistic regression over a window.
defaults:
  - /tag/crf
  - _self_

model: {transitions: false}
