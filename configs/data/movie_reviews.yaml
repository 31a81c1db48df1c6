# Polarity of whole film reviews (Pang and Lee, 2004). Downloaded.
defaults: [files, _self_]

name: movie_reviews
train: named:movie-reviews
folds: 10
