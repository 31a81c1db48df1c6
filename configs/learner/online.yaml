# SGD for fastText, a text at a time.
_target_: dnlp.learners.online.OnlineSGD
epochs: 5
lr: 0.2
min_steps: 200000  # a small corpus is read several times in an epoch, to reach this many in all
patience: null     # stop after this many epochs without a better dev score
