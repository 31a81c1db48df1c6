# @package _global_
# The large character-aware LSTM on PTB (Kim, Jernite, Sontag and Rush, 2016).
defaults:
  - /papers/kim2016_char_small
  - _self_

model:
  embedders:
    chars:
      widths: [1, 2, 3, 4, 5, 6, 7]
      filters: [50, 100, 150, 200, 200, 200, 200]
      highways: 2
  encoder: {hidden_dim: 650}

expect:
  metric: perplexity
  split: test
  published: 78.9
  citation: Kim et al., 2016
  floor: 80.5
