# Adam with decoupled weight decay (Loshchilov and Hutter, 2019).
defaults: [adam, _self_]

weight_decay: 0.1
