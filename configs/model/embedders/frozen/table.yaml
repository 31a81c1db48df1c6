# For a classifier: a second copy of `vectors`, which is never tuned.
_target_: dnlp.nn.WordEmbedder
freeze: true
