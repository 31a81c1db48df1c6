# @package _global_
# Every cell of Kim's (2014) table, as a sweep. docs/studies.md lists what differs from the paper.
defaults:
  - /papers/kim2014: tuned
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      papers/kim2014: random,static,tuned,multichannel
      data: sst1,sst2,trec,mr,subj,cr,mpqa
