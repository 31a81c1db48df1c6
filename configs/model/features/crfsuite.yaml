# CRFsuite's 19 for chunking, which need a column named pos.
defaults: [custom, _self_]

templates:
  - window(word, -2, 2) + ngrams(word, 2, -1, 1)
  - window(column(pos), -2, 2)
  - ngrams(column(pos), 2, -2, 2) + ngrams(column(pos), 3, -2, 2)
