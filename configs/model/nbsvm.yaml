# An SVM over n-grams scaled by naive Bayes (Wang and Manning, 2012).
_target_: dnlp.models.linear_classifiers.NBSVM
ngrams: 2          # the most words in a feature
weighting: binary  # binary, counts or tfidf
min_count: 1       # n-grams in fewer texts are left out
edges: false       # n-grams may hold the start or the end of a text
loss: squared_hinge  # or hinge
c: 1.0
bias: true
alpha: 1.0
beta: 0.25         # the SVM's share of the weights
