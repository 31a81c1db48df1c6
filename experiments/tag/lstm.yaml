# @package _global_
# Token tags: words, capitals and affixes into a BiLSTM, with a softmax for each token.
defaults:
  - /base
  - override /task: tokens
  - override /model/embedders/case: table
  - override /model/embedders/affixes: table
  - _self_
