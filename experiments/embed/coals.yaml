# @package _global_
# Word vectors: the SVD of COALS correlations.
defaults:
  - /embed/svd
  - _self_

model:
  association: coals
  dim: 800
  window: 4
  weighting: ramp
  columns: 14000
  power: 0.0
