# For a semi-CRF: what is in a span, at its ends and around it.
defaults: [custom, _self_]

templates:
  - window(word + shape, -1, 1) + window(folded + outline, -2, 2)
  - prefixes(5) + suffixes(5)
  - ngrams(outline, 3, -1, 1) + ngrams(outline, 5, -2, 2) + outline * (folded[-1] + folded[1])
  - cluster(4) + cluster(8) + window(cluster, -1, 1)
  - first(folded + outline + suffix(3)) + last(folded + outline + suffix(3))
  - before(window(folded + outline, -1, 0)) + after(window(folded + outline, 0, 1))
  - length + span_shape + whole(word) + whole(folded)
  - span_shape * (before(outline) + after(outline) + before(outline) * after(outline))
  - whole(gazetteer) + whole(gazetteer) * span_shape + first(gazetteer) + last(gazetteer)
  - gazetteer * outline + before(gazetteer * outline) + after(gazetteer * outline)
