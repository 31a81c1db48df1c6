# Collins's for base noun phrases, which need a column named pos.
defaults: [custom, _self_]

templates:
  - window(word, -2, 2) + ngrams(word, 2, -2, 2)
  - window(column(pos), -2, 2)
  - ngrams(column(pos), 2, -2, 2) + ngrams(column(pos), 3, -2, 2)
