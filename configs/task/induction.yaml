# A state for each token, learned with no labels and scored against any that there are.
_target_: dnlp.tasks.induction.TagInduction
states: 45
unknown_tag: _  # a token that is not scored
