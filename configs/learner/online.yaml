# SGD for fastText, a text at a time.
_target_: dnlp.learners.online.OnlineSGD
epochs: 5
lr: 0.1
min_steps: 0  # a small corpus is read several times in an epoch, to reach this many in all
patience: null     # stop after this many epochs without a better dev score
