# Your own files, given as data.train, data.dev and data.test.
train: null      # with no file at all, the bundled sample
dev: null
test: null
format: null     # columns, conllu, jsonl or trees; by default, by the file's name
encoding: utf-8
columns: null    # [word,pos,tag], or {word:0,tag:2}
language: en     # for cutting raw text into sentences
holdout: 0.1     # the share of train that stands in for a missing dev
split_seed: 0
stand_in: null   # what to train on where a named training file is missing
