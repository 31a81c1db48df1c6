# @package _global_
# Tags with no labels: a hidden Markov model that emits words.
defaults:
  - /induce/gaussian_hmm
  - override /model: multinomial_hmm
  - _self_
