# @package _global_
# Spans: words, capitals and a character CNN into a BiLSTM, with a CRF. The default.
defaults:
  - /base
  - override /model/embedders/case: table
  - override /model/embedders/chars: cnn
  - override /model/head: crf
  - _self_
