# @package _global_
# Classes: a pretrained Transformer, tuned, with mean pooling. Needs the transformers extra.
defaults:
  - /base
  - override /task: classes
  - override /model: classifier
  - override /model/embedders/words: none
  - override /model/embedders/transformer: pretrained
  - override /model/encoder: none
  - override /learner/optimizer: adamw
  - _self_

task:  # The Transformer has a tokenizer of its own.
  tokenizer: spaces
  lowercase: false

model:
  embedders:
    transformer: {pooling: mean}
  pooling: mean
  dropout: 0.1
  input_dropout: 0.0

learner:
  epochs: 3
  lr: 0.001
  pretrained_lr: 3.0e-5
  warmup: 0.1
  optimizer: {weight_decay: 0.01}
