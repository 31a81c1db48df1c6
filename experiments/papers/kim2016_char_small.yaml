# @package _global_
# The small character-aware LSTM on PTB (Kim, Jernite, Sontag and Rush, 2016), trained by AdamW.
defaults:
  - /lm/char_aware
  - override /data: ptb
  - _self_

expect:
  metric: perplexity
  split: test
  published: 92.3
  citation: Kim et al., 2016
  floor: 94.0
