# AdaGrad over shards of the co-occurrence matrix, for GloVe and Swivel.
_target_: dnlp.learners.shards.ShardedAdaGrad
epochs: 25
lr: 0.05
