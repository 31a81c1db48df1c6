# For a deep language model trained by plain SGD: the full softmax, with biases that start at 0.
defaults: [full, _self_]

flat: true
