# @package _global_
# BERT base on CoNLL-2003 (Devlin et al., 2019), here a sentence at a time.
defaults:
  - /papers/sanh2019
  - _self_

model:
  embedders:
    transformer: {name: google-bert/bert-base-cased}

learner:
  epochs: 5
  pretrained_lr: 5.0e-5

expect:
  floor: 91.3
  published: 92.4
  citation: Devlin et al., 2019, with whole documents as context
  needs_gpu: true
