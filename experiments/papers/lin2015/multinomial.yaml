# @package _global_
# The baseline of Lin et al. (2015): an HMM that emits words.
defaults:
  - /induce/multinomial_hmm
  - override /data: wsj_sample
  - _self_

learner:
  epochs: 200

expect:
  metric: v_measure
  split: test
  floor: 35.0
