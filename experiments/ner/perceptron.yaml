# @package _global_
# Spans: an averaged perceptron with a margin, over feature templates.
defaults:
  - /ner/crf
  - override /learner: perceptron
  - _self_

learner: {epochs: 20, margin: 50.0}
