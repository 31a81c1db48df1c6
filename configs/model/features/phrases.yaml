# For a parser: a span's edges, length and shape. column(pos) holds predicted tags.
defaults: [custom, _self_]

templates:
  - first(window(folded, -1, 1) + suffix(2) + suffix(2)[-1] + outline)
  - last(window(folded, -1, 1) + suffix(2) + suffix(2)[1] + outline)
  - first(window(column(pos), -2, 1) + ngrams(column(pos), 2, -1, 1) + ngrams(column(pos), 3, -2, 1))
  - last(window(column(pos), -1, 2) + ngrams(column(pos), 2, -1, 1) + ngrams(column(pos), 3, -1, 2))
  - first(folded * column(pos)[-1] + folded[-1] * column(pos) + folded * folded[-1])
  - last(folded * column(pos)[1] + folded[1] * column(pos))
  - inside(column(pos))
  - rough_length * (first(column(pos)) + last(column(pos)))
  - whole(column(pos)) + span_shape
  - (first(column(pos)) + before(column(pos))) * (last(column(pos)) + after(column(pos)))
  - first(column(pos)) * last(column(pos)) * (before(column(pos)) + after(column(pos)))
  - first(cluster) + last(cluster) + before(cluster) + after(cluster)
