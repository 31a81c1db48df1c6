# For parts of speech: words, affixes and shapes.
defaults: [custom, _self_]

templates:
  - word + window(folded, -2, 2) + ngrams(folded, 2, -1, 1)
  - prefixes(4) + suffixes(5) + suffix(3)[-1] + suffix(3)[1]
  - shape + classes + window(outline, -1, 1)
  - gazetteer + cluster(4) + cluster(8) + window(cluster, -1, 1)
