# @package _global_
# Do Gaussians over word vectors induce better tags than multinomials over words (Lin et al., 2015)?
defaults:
  - /papers/lin2015: gaussian
  - _self_

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      papers/lin2015: multinomial,gaussian
