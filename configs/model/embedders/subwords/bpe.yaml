# The mean of a word's pieces, learned by byte-pair encoding.
_target_: dnlp.nn.SubwordEmbedder
method: bpe
dim: 50
pieces: 2000
