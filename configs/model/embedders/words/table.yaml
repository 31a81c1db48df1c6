# A vector for each word: random, or from `vectors`.
_target_: dnlp.nn.WordEmbedder
dim: null  # the width of the vectors, or else 100
freeze: false
lowercase: true
dropout: 0.05
singleton_dropout: 0.0
