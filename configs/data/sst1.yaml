# Sentiment of film reviews in five grades, trained on phrases (Socher et al., 2013). Downloaded.
defaults: [files, _self_]

name: sst1
train: named:sst/train.txt
dev: named:sst/dev.txt
test: named:sst/test.txt
phrases: distinct
