# @package _global_
# Every cell of Wang and Manning's (2012) table of short texts, as a sweep.
defaults:
  - /papers/wang_manning2012: naive_bayes
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      papers/wang_manning2012: naive_bayes,svm,nbsvm
      data: mr,mpqa,cr,subj
      model.ngrams: 1,2
