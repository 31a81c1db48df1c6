# The Penn Treebank as Mikolov prepared it for language models: 10,000 words. Downloaded.
defaults: [files, _self_]

name: ptb
train: named:ptb/ptb.train.txt
dev: named:ptb/ptb.valid.txt
test: named:ptb/ptb.test.txt
