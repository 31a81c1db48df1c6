# A hidden Markov model that emits word vectors (Lin et al., 2015).
_target_: dnlp.models.induced_hmm.GaussianHMM
covariance: fixed  # or learned: shared by the states, or diagonal
variance: 0.45     # as a share of the vectors' own
