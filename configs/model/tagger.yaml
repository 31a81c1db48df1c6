# Embedders, an encoder and a head.
defaults:
  - _self_
  - embedders/words: table
  - embedders/chars: none
  - embedders/subwords: none
  - embedders/case: none
  - embedders/affixes: none
  - embedders/transformer: none
  - encoder: lstm
  - head: softmax

_target_: dnlp.models.tagger.NeuralTagger
dropout: 0.5
