# Latent Dirichlet allocation.
_target_: dnlp.models.topics.lda.LDA
topics: 20
alpha: 0.1  # the prior count of each topic in a text
beta: 0.01  # and of each word in a topic
