# WikiText-2: two million words of Wikipedia, for language models. Downloaded.
defaults: [files, _self_]

name: wikitext2
train: named:wikitext-2/wiki.train.tokens
dev: named:wikitext-2/wiki.valid.tokens
test: named:wikitext-2/wiki.test.tokens
keep_blank: true  # published figures count the ends of blank lines
