# Skip-gram over syntactic contexts (Levy and Goldberg, 2014).
_target_: dnlp.models.embedding.word2vec.DependencySkipGram
dim: 200
negatives: 15
hierarchical: false
sample: null
