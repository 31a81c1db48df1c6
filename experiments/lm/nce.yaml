# @package _global_
# Language: lm/nnlm, trained by noise-contrastive estimation.
defaults:
  - /lm/nnlm
  - override /model/head: nce
  - _self_
