# @package _global_
# Spans: words, capitals and a character CNN into a BiLSTM, with a semi-CRF.
defaults:
  - /ner/lstm_crf
  - override /model/head: semi_crf
  - _self_
