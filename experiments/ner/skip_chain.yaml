# @package _global_
# Spans: ner/lstm_crf, with factors between the repeats of a capitalised word in a document.
defaults:
  - /ner/lstm_crf
  - override /model/head: skip_chain
  - _self_
