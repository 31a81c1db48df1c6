# CS287's homework 5: part of CoNLL-2003. Licensed.
defaults: [files, _self_]

train: named:cs287/hw5/train.num.txt
dev: named:cs287/hw5/dev.num.txt
columns: [id, position, word, tag]
