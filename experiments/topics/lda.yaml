# @package _global_
# Topics: latent Dirichlet allocation by collapsed Gibbs sampling.
defaults:
  - /base
  - override /task: topics
  - override /model: lda
  - override /learner: gibbs
  - _self_
