# For a language model: a softmax over the whole vocabulary.
_target_: dnlp.nn.FullSoftmax
