# @package _global_
# Words in unspaced text: the likeliest spacing under a 7-gram of characters.
defaults:
  - /lm/ngram
  - override /task: spacing
  - _self_

model:
  order: 7
