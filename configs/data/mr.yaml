# Polarity of sentences from film reviews (Pang and Lee, 2005). Downloaded.
defaults: [files, _self_]

name: mr
train: named:mr
encoding: cp1252
folds: 10
