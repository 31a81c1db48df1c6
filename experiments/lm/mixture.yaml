# @package _global_
# Language: saved models, given as model.runs, interpolated with weights fitted on dev.
defaults:
  - /base
  - override /task: language
  - override /model: mixture
  - override /learner: mixing
  - _self_
