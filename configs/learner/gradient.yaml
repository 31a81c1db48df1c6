# Minibatch gradient descent.
defaults:
  - _self_
  - optimizer: adam

_target_: dnlp.learners.gradient.GradientDescent
epochs: 30
patience: 10      # stop after this many epochs without a better dev score
batch_size: null  # 32, or fewer for a small corpus
min_batches: null  # a small corpus gets smaller batches, to have this many in an epoch
lr: 0.002
sparse_lr: 0.1    # word vectors are trained by plain SGD
schedule: linear  # linear, inverse or constant
decay: 0.05       # of the inverse schedule
clip: 5.0
precision: auto   # bf16 on a CPU that has it; or fp32, bf16
