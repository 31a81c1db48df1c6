# Skip-gram or CBOW (Mikolov et al., 2013).
_target_: dnlp.models.embedding.word2vec.Word2Vec
method: skipgram  # or cbow
dim: 100
window: 5
negatives: 5
hierarchical: false  # a Huffman tree in place of negative samples
sample: 1.0e-3       # words above about this share of the text are thinned out; null keeps all
ngrams: null         # such as [3,6] characters, which give unseen words a vector
