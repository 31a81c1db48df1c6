# A language model of embedders, a recurrent encoder and a softmax.
defaults:
  - _self_
  - embedders/words: closed
  - embedders/chars: none
  - embedders/subwords: none
  - encoder: lstm
  - head: full

_target_: dnlp.models.language.recurrent.RecurrentLanguageModel
steps: 35           # of back-propagation through time
vary_steps: false
tied: false         # the softmax uses the input vectors
word_dropout: 0.0   # of whole words
input_dropout: 0.0  # before the encoder
dropout: 0.0        # after it
variational: false  # drop the same units at every step
activation_penalty: 0.0
change_penalty: 0.0
init: null          # draw every weight from between this and its negative
