# A vector for each word, scored on analogies and on rated pairs of words.
_target_: dnlp.tasks.embedding.Embedding
min_count: 5     # a rarer word is left out
max_words: null  # so are all but this many of the commonest
lowercase: false
split_punctuation: null  # from the words that it is joined to; by default, if it mostly is
