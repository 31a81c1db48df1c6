# A fit to the PMI of every pair of words, seen or not (Shazeer et al., 2016).
_target_: dnlp.models.embedding.swivel.Swivel
dim: 300
window: 10
weighting: harmonic  # of a pair, by its distance; or flat, ramp
shard_size: 1024
