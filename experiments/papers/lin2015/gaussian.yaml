# @package _global_
# An HMM that emits skip-gram vectors with a window of 1 (Lin et al., 2015).
defaults:
  - /induce/gaussian_hmm
  - override /data: wsj_sample
  - _self_

learner:
  epochs: 200
  vector_ngrams: null

expect:
  metric: v_measure
  split: test
  floor: 50.0
  published: 69.2
  citation: the code of He et al., 2018, on these sentences with pretrained vectors
