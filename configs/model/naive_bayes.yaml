# Naive Bayes, with a multinomial for each template.
defaults:
  - _self_
  - features: affixes

_target_: dnlp.models.naive_bayes.NaiveBayesTagger
alpha: 0.1  # added to every count
