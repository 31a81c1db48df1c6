# Minibatch SGD for a linear classifier, on the CPU or a GPU.
_target_: dnlp.learners.linear_sgd.LinearSGD
epochs: 20
batch_size: null  # 32, or fewer for a small corpus
lr: 1.0
schedule: linear  # linear, inverse or constant
decay: 0.05       # of the inverse schedule
clip: 5.0
patience: null    # stop after this many epochs without a better dev score
accumulate: null  # this many batches add their gradients to make one step
