# The structured perceptron.
_target_: dnlp.learners.perceptron.Perceptron
epochs: 10
averaged: true
margin: 0.0     # also update unless the right path wins by this much for each wrong tag
shuffle: true
patience: null  # stop after this many epochs without a better dev score
