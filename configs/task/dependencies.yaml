# A vector for each word, from its head and its dependents in CoNLL-U.
_target_: dnlp.tasks.embedding.Dependencies
min_count: 5     # a rarer word or context is left out
max_words: null  # so are all but this many of the commonest
lowercase: false
collapse: true   # a preposition joins its noun's relation, as in obl:with
