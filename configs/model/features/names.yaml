# For spans, token by token: words, affixes, shapes, gazetteers and clusters.
defaults: [custom, _self_]

templates:
  - window(word + shape, -1, 1) + window(folded + outline, -2, 2)
  - prefixes(5) + suffixes(5)
  - ngrams(outline, 3, -1, 1) + ngrams(outline, 5, -2, 2) + outline * (folded[-1] + folded[1])
  - gazetteer * outline + window(gazetteer, -1, 1)
  - cluster(4) + cluster(8) + window(cluster, -1, 1)
