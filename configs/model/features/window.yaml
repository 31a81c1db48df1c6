# Homework 2's: the word and its capitals, at five places.
defaults: [custom, _self_]

templates:
  - window(folded + case, -2, 2)
