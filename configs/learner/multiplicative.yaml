# Multiplicative updates for NMF, on the CPU or a GPU.
_target_: dnlp.learners.multiplicative.Multiplicative
epochs: 20
iterations: 20     # in an epoch
tolerance: 1.0e-4  # stop when an epoch lowers the loss by less than this share
