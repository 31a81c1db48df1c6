# CS287's homework 3 with 1,000 words, for quick trials. Licensed. The full set is data=ptb.
defaults: [files, _self_]

name: hw3_small
train: named:cs287/hw3/train.1000.txt
dev: named:cs287/hw3/valid.1000.txt
