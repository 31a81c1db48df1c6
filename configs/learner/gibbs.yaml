# Collapsed Gibbs sampling, for LDA.
_target_: dnlp.learners.gibbs.Gibbs
epochs: 10
sweeps: 100        # over all the tokens, in an epoch
learn_alpha: true  # fit each topic's prior
