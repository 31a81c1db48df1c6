# 8.7 million tokens from eight of NLTK's corpora, with questions for word vectors. Licensed.
defaults: [files, _self_]

train: named:corpora/nltk-english.txt
test: named:wordvec-eval
