# Stochastic gradient descent with momentum. Raise learner.lr to about 0.08.
_target_: torch.optim.SGD
momentum: 0.9
weight_decay: 0.0
fused: true
