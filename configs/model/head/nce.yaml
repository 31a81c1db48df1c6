# For a language model: a softmax trained by noise-contrastive estimation.
_target_: dnlp.nn.NoiseContrastive
samples: 512  # for each batch
power: 0.5    # noise is drawn by frequency to this power
