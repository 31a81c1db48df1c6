# CS287's homework 4: part of PTB, spelled out. Licensed.
defaults: [files, _self_]

name: hw4
train: named:cs287/hw4/train_chars.txt
dev: named:cs287/hw4/valid_chars.txt
test: named:ptb/ptb.test.txt  # the homework's test_chars.txt, with its spaces
