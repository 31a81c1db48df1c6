# @package _global_
# An SVM (Wang and Manning, 2012). Choose a cell with data= and model.ngrams=.
defaults:
  - /classify/svm
  - override /data: mr
  - _self_

model:
  c: 0.1
  edges: true
  bias: false  # as in the authors' code

learner:
  tolerance: 1.0e-4

expect:
  metric: accuracy
  split: test
  citation: Wang and Manning, 2012, SVM
  cell: ${data.name} ${model.ngrams}
  table:  # published, floor
    mr 1: [76.2, 75.2]
    mr 2: [77.7, 76.7]
    mpqa 1: [86.1, 85.1]
    mpqa 2: [86.7, 85.7]
    cr 1: [79.0, 78.0]
    cr 2: [80.8, 79.8]
    subj 1: [90.8, 89.8]
    subj 2: [91.7, 90.7]
