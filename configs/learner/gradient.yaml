# Minibatch gradient descent.
defaults:
  - _self_
  - optimizer: adam

_target_: dnlp.learners.gradient.GradientDescent
epochs: 30
patience: 10      # stop after this many epochs without a better dev score
batch_size: null  # 32, or fewer for a small corpus
min_batches: null  # a small corpus gets smaller batches, to have this many in an epoch
accumulate: null   # this many batches add their gradients to make one step
lr: 0.002
pretrained_lr: null  # for a Transformer's own weights; by default 5e-5
warmup: null      # the share of training over which the rates rise from 0
sparse_lr: 0.1    # word vectors are trained by plain SGD; if null, by the optimizer
schedule: linear  # or constant, inverse, exponential, plateau
decay: 0.05       # of the inverse schedule
factor: null      # by which the last two cut the rate; by default 0.5
decay_after: null # epochs at the full rate, in the exponential schedule
min_gain: null    # of the dev score in an epoch, under which the plateau schedule decays
average_after: null  # average the weights once the dev score has stalled for this many epochs
clip: 5.0
precision: auto   # bf16 on a CPU that has it; or fp32, bf16
