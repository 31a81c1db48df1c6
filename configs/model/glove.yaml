# Weighted least squares on log counts (Pennington, Socher and Manning, 2014).
_target_: dnlp.models.embedding.glove.GloVe
dim: 50
window: 15
weighting: harmonic  # of a pair, by its distance; or flat, ramp
x_max: 100.0         # a rarer pair's error counts for less
power: 0.75
