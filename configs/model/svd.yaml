# The main directions of a matrix of PPMI or of COALS correlations.
_target_: dnlp.models.embedding.svd.SVD
association: ppmi  # or coals
dim: 500
window: 2
weighting: flat    # of a pair, by its distance; or harmonic, ramp
columns: null      # only this many of the commonest words are contexts
smoothing: 0.75    # for ppmi, the power of the contexts' counts
shift: 1.0         # for ppmi, its logarithm is subtracted
power: 0.5         # of the singular values
