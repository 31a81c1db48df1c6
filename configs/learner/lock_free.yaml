# SGD for word2vec's models, on threads that share the vectors. Repeatable only with threads=1.
_target_: dnlp.learners.lock_free.LockFreeSGD
epochs: 5
lr: 0.025  # falls linearly to 0
