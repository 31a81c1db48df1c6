# @package _global_
# The keys that every experiment has.
defaults:
  - _self_
  - data: files
  - task: spans
  - model: tagger
  - learner: gradient

seed: 0
device: auto   # CUDA if there is one
threads: null  # all cores
run_dir: null  # a new folder under runs/
vectors: null  # a run that has word vectors, or a GloVe or word2vec file
gazetteers: null  # files of names, or folders of them
clusters: null    # a file of word clusters, or a run whose vectors are to be clustered
init: null     # a run whose model is to be trained further
expect: null   # a replication's metric, split, floor, published figure and citation
