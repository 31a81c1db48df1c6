# A hidden Markov model that emits words, learned with no labels.
_target_: dnlp.models.induced_hmm.MultinomialHMM
