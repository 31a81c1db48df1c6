# A mixture of topics for each text, scored by coherence and perplexity.
_target_: dnlp.tasks.topics.TopicModelling
tokenizer: words     # or spaces, for text that is cut into words already
lowercase: true
min_count: 2         # words in fewer texts are left out
max_share: 0.5       # and so are those in more than this share of the texts
stop_words: english  # or a list, or null
