# 17 million words of Wikipedia (Mahoney, 2006), with questions for word vectors. Downloaded.
defaults: [files, _self_]

train: named:text8/text8
test: named:wordvec-eval
