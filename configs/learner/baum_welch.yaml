# Expectation maximisation, for hidden Markov models with no labels.
_target_: dnlp.learners.baum_welch.BaumWelch
epochs: 100

# For a model that needs vectors and is given none, a skip-gram on the training text:
vector_dim: 20
vector_ngrams: [2, 4]  # of characters; or null
vector_epochs: 20
