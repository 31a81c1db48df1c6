# Convolutions of several widths, side by side (Kim, 2014).
_target_: dnlp.nn.NGramCNN
widths: [3, 4, 5]
filters: 100  # of each width
