# The mean of a word's pieces, learned by sentencepiece's unigram model.
_target_: dnlp.nn.SubwordEmbedder
method: unigram
dim: 50
pieces: 2000
