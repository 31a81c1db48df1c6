# Polarity of sentences from customer reviews (Hu and Liu, 2004). Downloaded.
defaults: [files, _self_]

name: cr
train: named:cr
keep_blank: true  # as the published size does
folds: 10
