# Adam (Kingma and Ba, 2015).
_target_: torch.optim.Adam
betas: [0.9, 0.999]
weight_decay: 0.0
decoupled_weight_decay: true
fused: true
