# A semi-Markov CRF over spans.
_target_: dnlp.nn.SemiCRFHead
max_length: null  # of a span; by default, the longest in the training data
hidden_dim: 32
