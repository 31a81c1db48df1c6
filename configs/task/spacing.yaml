# Spaces restored by a language model of characters.
_target_: dnlp.tasks.spacing.Spacing
decode: viterbi  # or greedy
threshold: 0.5   # the probability over which greedy adds a space
history: null    # viterbi merges paths that agree on this many symbols; by default, the model's own
min_count: 1     # a rarer character is <unk>
