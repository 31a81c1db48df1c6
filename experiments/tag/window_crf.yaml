# @package _global_
# Token tags: Collobert's window network, with a CRF.
defaults:
  - /tag/window
  - override /model/head: crf
  - _self_
