# Polarity of opinion phrases (Wiebe, Wilson and Cardie, 2005). Downloaded.
defaults: [files, _self_]

name: mpqa
train: named:mpqa
keep_blank: true  # as the published size does
folds: 10
