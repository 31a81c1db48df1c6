# @package _global_
# CNN-rand (Kim, 2014). Choose a cell with data=.
defaults:
  - /classify/cnn
  - override /data: sst1
  - _self_

expect:
  metric: accuracy
  split: test
  citation: Kim, 2014, CNN-rand, 300-d vectors
  cell: ${data.name}
  table:  # published, floor
    mr: [76.1, 73.1]
    sst1: [45.0, 42.0]
    sst2: [82.7, 79.7]
    subj: [89.6, 86.6]
    trec: [91.2, 88.2]
    cr: [79.8, 76.8]
    mpqa: [83.4, 80.4]
