# @package _global_
# Token tags: an averaged perceptron with a margin, over feature templates.
defaults:
  - /tag/crf
  - override /learner: perceptron
  - _self_

learner: {epochs: 20, margin: 50.0}
