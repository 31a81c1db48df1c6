# A language model of embedders, an encoder over the last few units and a softmax.
defaults:
  - _self_
  - embedders/words: closed
  - embedders/chars: none
  - embedders/subwords: none
  - encoder: window
  - head: full

_target_: dnlp.models.language.window.WindowLanguageModel
tied: false         # the softmax uses the input vectors
word_dropout: 0.0   # of whole words
input_dropout: 0.0  # before the encoder
dropout: 0.0        # after it
max_norm: null      # of a word's vector
init: null          # draw every weight from between this and its negative
