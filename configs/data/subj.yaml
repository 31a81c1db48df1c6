# Subjective or objective sentences (Pang and Lee, 2004). Downloaded.
defaults: [files, _self_]

name: subj
train: named:subj
encoding: cp1252
relabel: {quote: subjective, plot: objective}
folds: 10
