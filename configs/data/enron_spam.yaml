# Spam or not, part 1 of Enron-Spam (Metsis, Androutsopoulos and Paliouras, 2006). Downloaded.
defaults: [files, _self_]

name: enron_spam
train: named:enron-spam
encoding: latin-1
folds: 10
