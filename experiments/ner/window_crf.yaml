# @package _global_
# Spans: Collobert's window network, with a CRF.
defaults:
  - /ner/window
  - override /model/head: crf
  - _self_
