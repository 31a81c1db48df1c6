# A CRF that also links the repeats of a capitalised word in a document.
_target_: dnlp.nn.SkipChainHead
constrained: true   # keep to the tag scheme, in training and decoding
max_sentences: 100  # a longer document is cut into several
damping: 0.1        # of belief propagation
iterations: 50
tolerance: 0.01
