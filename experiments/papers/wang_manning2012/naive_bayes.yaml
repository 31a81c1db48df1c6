# @package _global_
# Multinomial naive Bayes (Wang and Manning, 2012). Choose a cell with data= and model.ngrams=.
defaults:
  - /classify/naive_bayes
  - override /data: mr
  - _self_

expect:
  metric: accuracy
  split: test
  citation: Wang and Manning, 2012, MNB
  cell: ${data.name} ${model.ngrams}
  table:  # published, floor
    mr 1: [77.9, 76.9]
    mr 2: [79.0, 78.0]
    mpqa 1: [85.3, 84.3]
    mpqa 2: [86.3, 85.3]
    cr 1: [79.8, 78.8]
    cr 2: [80.0, 79.0]
    subj 1: [92.6, 91.6]
    subj 2: [93.6, 92.6]
