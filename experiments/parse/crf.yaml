# @package _global_
# Trees: a CRF over feature templates of spans (Hall, Durrett and Klein, 2014).
defaults:
  - /base
  - override /task: trees
  - override /model: chart
  - override /learner: lbfgs
  - _self_

learner: {l2: 1.0, epochs: 3}
