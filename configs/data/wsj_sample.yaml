# NLTK's sample of the Penn Treebank: 94,000 tokens with parts of speech. Downloaded.
defaults: [files, _self_]

train: named:wsj-sample/*.mrg
