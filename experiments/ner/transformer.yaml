# @package _global_
# Spans: a pretrained Transformer, tuned under a CRF. Needs the transformers extra.
defaults:
  - /base
  - override /model/embedders/words: none
  - override /model/embedders/case: table
  - override /model/embedders/transformer: pretrained
  - override /model/encoder: none
  - override /model/head: crf
  - override /learner/optimizer: adamw
  - _self_

model:
  embedders:
    transformer: {recase: true}
  dropout: 0.1

learner:
  epochs: 4
  lr: 0.001
  pretrained_lr: 8.0e-5
  warmup: 0.1
  optimizer: {weight_decay: 0.01}
