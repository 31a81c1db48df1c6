# @package _global_
# Token tags: naive Bayes over a window.
defaults:
  - /base
  - override /task: tokens
  - override /model: naive_bayes
  - override /learner: counting
  - _self_
