# @package _global_
# The Kneser-Ney 5-gram on PTB, the baseline of Mikolov et al. (2011).
defaults:
  - /lm/ngram
  - override /data: ptb
  - _self_

expect:
  metric: perplexity
  split: test
  published: 141.2
  citation: Mikolov et al., 2011
  floor: 141.3
