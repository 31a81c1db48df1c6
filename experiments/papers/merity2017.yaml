# @package _global_
# AWD-LSTM on PTB, without the fine-tuning step (Merity, Keskar and Socher, 2017).
defaults:
  - /lm/awd_lstm
  - override /data: ptb
  - _self_

learner:
  epochs: 500
  patience: null

expect:
  metric: perplexity
  split: test
  published: 58.8
  citation: Merity et al., 2017
  floor: 60.0
  needs_gpu: true
