# Stochastic gradient descent with momentum. Raise learner.lr to about 0.015.
_target_: torch.optim.SGD
momentum: 0.9
weight_decay: 0.0
fused: true
