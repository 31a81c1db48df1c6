# English chunks (Tjong Kim Sang and Buchholz, 2000). Downloaded.
defaults: [files, _self_]

train: named:conll2000/train.txt
test: named:conll2000/test.txt
