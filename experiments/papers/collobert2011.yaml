# @package _global_
# A window network with a CRF, for names (Collobert et al., 2011).
# docs/studies.md lists what differs from the paper.
defaults:
  - /ner/window_crf
  - override /data: conll2003
  - _self_

vectors: glove.6B.100d.txt

model:
  encoder: {activation: hardtanh}

expect:
  metric: f1
  split: test
  published: 88.67
  citation: Collobert et al., 2011, SLL+LM2
  floor: 87.67
