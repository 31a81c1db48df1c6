# English parts of speech: Universal Dependencies EWT 2.16. Downloaded.
defaults: [files, _self_]

train: named:ud-ewt/en_ewt-ud-train.conllu
dev: named:ud-ewt/en_ewt-ud-dev.conllu
test: named:ud-ewt/en_ewt-ud-test.conllu
