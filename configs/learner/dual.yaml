# The optimum of a linear classifier, by dual coordinate ascent.
_target_: dnlp.learners.dual.DualAscent
epochs: 10
passes: 100        # in an epoch
tolerance: 1.0e-2  # stop when the duality gap is this share of the objective
