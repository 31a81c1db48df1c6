# English named entities (Tjong Kim Sang and De Meulder, 2003). Licensed.
defaults: [files, _self_]

train: named:conll2003/eng.train
dev: named:conll2003/eng.testa
test: named:conll2003/eng.testb
