# The weights of a mixture, by EM on the dev data.
_target_: dnlp.learners.mixing.Mixing
tolerance: 1.0e-6
