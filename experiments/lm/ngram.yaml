# @package _global_
# Language: a 5-gram with interpolated modified Kneser-Ney smoothing.
defaults:
  - /base
  - override /task: language
  - override /model: ngram
  - override /learner: counting
  - _self_
