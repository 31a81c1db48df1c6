# @package _global_
# CNN-multichannel (Kim, 2014), with GloVe for word2vec. Choose a cell with data=.
defaults:
  - /classify/cnn_multichannel
  - override /data: sst1
  - _self_

vectors: glove.6B.100d.txt

expect:
  metric: accuracy
  split: test
  citation: Kim, 2014, CNN-multichannel, 300-d word2vec
  cell: ${data.name}
  table:  # published, floor
    mr: [81.1, 78.1]
    sst1: [47.4, 44.4]
    sst2: [88.1, 85.1]
    subj: [93.2, 90.2]
    trec: [92.2, 89.2]
    cr: [85.0, 82.0]
    mpqa: [89.4, 86.4]
