# A softmax over the mean of the n-grams' vectors (Joulin et al., 2016).
_target_: dnlp.models.linear_classifiers.FastText
ngrams: 2
min_count: 1
edges: true
dim: 16
