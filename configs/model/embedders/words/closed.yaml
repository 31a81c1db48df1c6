# For a language model: a vector for each unit of its vocabulary, random or from `vectors`.
_target_: dnlp.nn.WordEmbedder
closed: true
dim: null  # the width of the vectors, or else 100
freeze: false
