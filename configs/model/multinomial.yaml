# Multinomial naive Bayes over n-grams.
_target_: dnlp.models.linear_classifiers.NaiveBayes
ngrams: 2          # the most words in a feature
weighting: binary  # binary, counts or tfidf
min_count: 1       # n-grams in fewer texts are left out
edges: true        # n-grams may hold the start or the end of a text
alpha: 1.0         # added to every count
