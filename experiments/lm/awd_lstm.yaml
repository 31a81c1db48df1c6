# @package _global_
# Language: a weight-dropped LSTM with variational dropout, tying and averaged SGD.
defaults:
  - /lm/lstm
  - override /model/head: flat
  - override /learner/optimizer: sgd
  - _self_

model:
  steps: 70
  vary_steps: true
  variational: true
  word_dropout: 0.1
  input_dropout: 0.4
  dropout: 0.4
  activation_penalty: 2.0
  change_penalty: 1.0
  embedders:
    words: {dim: 400}
  encoder:
    hidden_dim: 1150
    layers: 3
    last_dim: ${model.embedders.words.dim}
    dropout: 0.25
    variational: true
    weight_dropout: 0.5

# The paper's loss is a mean over 70 steps, and ours a sum. So its rate of 30 is divided by 70,
# and its clipping at 0.25 and its decay of 1.2e-6 are multiplied.
learner:
  epochs: 100
  patience: 20
  lr: 0.4286
  clip: 17.5
  schedule: constant
  average_after: 5
  optimizer: {momentum: 0.0, weight_decay: 8.4e-5}
