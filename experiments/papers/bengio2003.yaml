# @package _global_
# Bengio et al.'s (2003) order-5 network with 30-wide vectors and 100 units, on PTB in place of Brown.
defaults:
  - /lm/nnlm
  - override /data: ptb
  - _self_

model:
  embedders:
    words: {dim: 30}
  input_dropout: 0.0
  dropout: 0.0
  encoder: {width: 4, hidden_dim: 100}

expect:
  metric: perplexity
  split: test
  floor: 180.0
