# For word segmentation: n-grams of characters.
defaults: [custom, _self_]

templates:
  - window(lower, -2, 2) + ngrams(lower, 2, -2, 2) + ngrams(lower, 3, -3, 3)
  - ngrams(lower, 4, -4, 3) + ngrams(lower, 5, -5, 4)
  - ngrams(outline, 3, -2, 1) + script[-1] * script
  - gazetteer
