# Embedders, an encoder, pooling and a softmax.
defaults:
  - _self_
  - embedders/words: table
  - embedders/frozen: none
  - embedders/chars: none
  - embedders/subwords: none
  - embedders/case: none
  - embedders/affixes: none
  - embedders/transformer: none
  - encoder: ngram_cnn

_target_: dnlp.models.neural_classifier.NeuralClassifier
pooling: max        # or mean
hidden_dim: null    # of a layer before the softmax
dropout: 0.5        # after pooling
input_dropout: 0.1  # on word vectors
adversarial: 0.0    # how far to push them towards a higher loss in training
