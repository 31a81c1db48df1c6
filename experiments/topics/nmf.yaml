# @package _global_
# Topics: non-negative matrix factorisation by multiplicative updates.
defaults:
  - /base
  - override /task: topics
  - override /model: nmf
  - override /learner: multiplicative
  - _self_
