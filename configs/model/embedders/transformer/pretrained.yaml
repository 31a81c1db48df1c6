# A pretrained Transformer's states, aligned to words. Needs the transformers extra.
_target_: dnlp.nn.TransformerEmbedder
name: distilbert/distilbert-base-cased  # on the Hugging Face Hub, or a folder
freeze: false
pooling: first  # of a word's pieces; or mean
recase: false   # read JAPAN as Japan where that has fewer pieces
window: null    # the most pieces read at once; by default the model's own limit, up to 512
