# For a language model: a softmax trained by noise-contrastive estimation.
_target_: dnlp.nn.NoiseContrastive
samples: 512  # for each batch
