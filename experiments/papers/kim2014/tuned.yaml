# @package _global_
# CNN-non-static (Kim, 2014), with GloVe and adversarial training. Choose a cell with data=.
defaults:
  - /classify/cnn
  - override /data: sst1
  - _self_

vectors: glove.6B.100d.txt

model:
  adversarial: 0.1

learner:
  epochs: 14

expect:
  metric: accuracy
  split: test
  citation: Kim, 2014, CNN-non-static, 300-d word2vec
  cell: ${data.name}
  table:  # published, floor
    mr: [81.5, 78.5]
    sst1: [48.0, 46.0]
    sst2: [87.2, 85.5]
    subj: [93.4, 90.4]
    trec: [93.6, 91.5]
    cr: [84.3, 81.3]
    mpqa: [89.5, 86.5]
