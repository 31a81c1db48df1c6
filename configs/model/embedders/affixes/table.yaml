# A vector for each prefix and suffix.
_target_: dnlp.nn.AffixEmbedder
dim: 10
prefixes: [2, 3]
suffixes: [2, 3]
