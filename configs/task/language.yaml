# The next unit of a text, scored by perplexity and bits per byte.
_target_: dnlp.tasks.language.LanguageModelling
units: words     # or characters, or the subwords unigram and bpe
min_count: 1     # a rarer word is <unk>
max_words: null  # so are all but this many of the commonest
pieces: 8000     # the most subwords to learn
