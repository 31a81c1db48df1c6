# @package _global_
# Word vectors: skip-gram over the heads and dependents in a CoNLL-U file.
defaults:
  - /base
  - override /task: dependencies
  - override /model: dependency_skipgram
  - override /learner: lock_free
  - _self_
