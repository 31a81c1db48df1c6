# Six types of question (Li and Roth, 2002). Downloaded.
defaults: [files, _self_]

name: trec
train: named:trec/train_5500.label
test: named:trec/TREC_10.label
encoding: latin-1
