# Penalised likelihood by L-BFGS, or by OWL-QN with an L1 penalty.
_target_: dnlp.learners.likelihood.LBFGS
l1: 0.0
l2: 0.1
epochs: 10
iterations: 50     # in an epoch; each reads all the data
tolerance: 1.0e-3  # stop when ten iterations lower the objective by less than this share
memory: 5
patience: null     # stop after this many epochs without a better dev score
