# @package _global_
# Base noun phrases by the averaged perceptron (Collins, 2002).
defaults:
  - /ner/perceptron
  - override /data: conll2000
  - override /model/features: collins
  - _self_

data:
  columns: [word, pos, tag]

task:
  types: [NP]

learner: {epochs: 13, margin: 0.0}

expect:
  metric: f1
  split: test
  published: 93.53
  citation: Collins, 2002, on his development set
  floor: 93.4
