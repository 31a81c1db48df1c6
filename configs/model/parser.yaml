# Embedders, an encoder and a head that scores spans.
defaults:
  - _self_
  - embedders/words: table
  - embedders/chars: cnn
  - embedders/subwords: none
  - embedders/case: table
  - embedders/affixes: none
  - embedders/transformer: none
  - encoder: lstm
  - head: tree

_target_: dnlp.models.parsing.neural.NeuralParser
dropout: 0.4
decode: posterior  # the most right brackets, as expected; or viterbi, the likeliest tree
