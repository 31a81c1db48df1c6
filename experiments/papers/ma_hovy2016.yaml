# @package _global_
# Character CNN + BiLSTM-CRF on CoNLL-2003 (Ma and Hovy, 2016).
defaults:
  - /ner/lstm_crf
  - override /data: conll2003
  - _self_

vectors: glove.6B.100d.txt

expect:
  metric: f1
  split: test
  published: 91.21
  citation: Ma and Hovy, ACL 2016
  floor: 91.0
