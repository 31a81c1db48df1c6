# @package _global_
# NBSVM (Wang and Manning, 2012). Choose a cell with data= and model.ngrams=.
defaults:
  - /classify/nbsvm
  - override /data: mr
  - _self_

model:
  edges: true
  bias: false  # as in the authors' code

learner:
  tolerance: 1.0e-4

expect:
  metric: accuracy
  split: test
  citation: Wang and Manning, 2012, NBSVM
  cell: ${data.name} ${model.ngrams}
  table:  # published, floor
    mr 1: [78.1, 77.1]
    mr 2: [79.4, 78.4]
    mpqa 1: [85.3, 84.3]
    mpqa 2: [86.3, 85.3]
    cr 1: [80.5, 79.5]
    cr 2: [81.8, 80.8]
    subj 1: [92.4, 91.4]
    subj 2: [93.2, 92.2]
