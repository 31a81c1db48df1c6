# Logistic regression or an SVM over n-grams.
_target_: dnlp.models.linear_classifiers.LinearClassifier
ngrams: 2          # the most words in a feature
weighting: binary  # binary, counts or tfidf
min_count: 1       # n-grams in fewer texts are left out
edges: false       # n-grams may hold the start or the end of a text
loss: logistic     # or hinge, squared_hinge; with learner=sgd, also multiclass_hinge
c: 0.5             # the weight of the loss against the L2 penalty
bias: true
