# @package _global_
# Tags with no labels: a hidden Markov model that emits word vectors.
defaults:
  - /base
  - override /task: induction
  - override /model: gaussian_hmm
  - override /learner: baum_welch
  - _self_
