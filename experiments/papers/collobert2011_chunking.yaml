# @package _global_
# A window network with a CRF, for chunks (Collobert et al., 2011).
defaults:
  - /papers/collobert2011
  - override /data: conll2000
  - _self_

expect:
  published: 93.63
  floor: 92.63
