# For a language model: narrower softmaxes for rarer words.
_target_: dnlp.nn.AdaptiveSoftmax
cutoffs: [2000, 10000]  # by frequency
shrink: 2.0
