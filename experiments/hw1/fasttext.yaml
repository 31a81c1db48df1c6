# @package _global_
# Beyond homework 1: fastText on its data.
defaults:
  - /classify/fasttext
  - override /data: sst1
  - _self_

expect:
  metric: accuracy
  split: test
  floor: 43.0
