# Your own files, given as data.train, data.dev and data.test.
name: null       # of a named set
train: null      # with no file at all, the bundled sample
dev: null
test: null
format: null     # such as columns, conllu, csv or jsonl; by default, by the file's name
encoding: utf-8
holdout: 0.1     # the share of train that stands in for a missing dev
test_holdout: null  # the same for test
folds: null      # cross-validate with this many
split_seed: 0
limit: null      # use at most this many examples of the training file
scored_limit: null  # and of the dev and test files
stand_in: null   # what to train on where a named training file is missing

# For taggers:
columns: null    # [word,pos,tag], or {word:0,tag:2}
language: en     # for cutting raw text into sentences

# For classifiers:
text: null       # a column's name or index; by default, the one named text
label: null      # the same; by default, the one named label
header: null     # whether a table has one; by default, as its rows show
separator: null  # the same
relabel: null    # such as {1:bad,2:bad,3:null,4:good,5:good}; null leaves a class out
phrases: null    # train on the phrases of trees: all, or distinct
keep_blank: null # true if a blank line in a class's file is an empty text
