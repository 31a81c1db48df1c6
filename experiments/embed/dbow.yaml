# @package _global_
# Document vectors: a document predicts its words, beside skip-gram.
defaults:
  - /base
  - override /task: paragraphs
  - override /model: paragraph_vectors
  - override /learner: lock_free
  - _self_

learner:
  epochs: 20
