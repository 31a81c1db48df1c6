# For naive Bayes: the word, its outline, its ending and its neighbours.
defaults: [custom, _self_]

templates:
  - window(folded, -1, 1) + outline + suffix(3)
  - gazetteer + cluster
