# @package _global_
# CNN-static (Kim, 2014), with GloVe for word2vec. Choose a cell with data=.
defaults:
  - /classify/cnn_static
  - override /data: sst1
  - _self_

vectors: glove.6B.100d.txt

expect:
  metric: accuracy
  split: test
  citation: Kim, 2014, CNN-static, 300-d word2vec
  cell: ${data.name}
  table:  # published, floor
    mr: [81.0, 78.0]
    sst1: [45.5, 42.5]
    sst2: [86.8, 83.8]
    subj: [93.0, 90.0]
    trec: [92.8, 89.8]
    cr: [84.7, 81.7]
    mpqa: [89.6, 86.6]
