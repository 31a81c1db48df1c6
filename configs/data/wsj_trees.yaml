# NLTK's sample of the Penn Treebank: files 1-159, 160-179 and 180-199. Downloaded.
defaults: [files, _self_]

train: named:wsj-sample/train.mrg
dev: named:wsj-sample/dev.mrg
test: named:wsj-sample/test.mrg
