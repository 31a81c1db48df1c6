# Non-negative factorisation of the texts' tf-idf matrix.
_target_: dnlp.models.topics.nmf.NMF
topics: 20
