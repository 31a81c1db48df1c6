# @package _global_
# Homework 5, beyond what is set: a CRF.
defaults:
  - /ner/crf
  - override /data: hw5
  - _self_

expect:
  metric: f1
  split: dev
  floor: 82.0
