# @package _global_
# Token tags: words, capitals, affixes and a character CNN into a BiLSTM, with a CRF.
defaults:
  - /tag/lstm
  - override /model/embedders/chars: cnn
  - override /model/head: crf
  - _self_
