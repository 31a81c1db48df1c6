# CS287's homework 2: WSJ parts of speech. Licensed; a sample stands in for its training file.
defaults: [files, _self_]

train: named:cs287/hw2/train.tags.txt
stand_in: named:wsj-sample/*.mrg
dev: named:cs287/hw2/dev.tags.txt
columns: [id, position, word, tag]
