# @package _global_
# DistilBERT (Sanh et al., 2019) on CoNLL-2003, which its paper does not report.
defaults:
  - /ner/transformer
  - override /data: conll2003
  - _self_

expect:
  metric: f1
  split: test
  floor: 90.0
