# A language model that counts n-grams.
_target_: dnlp.models.language.ngram.NGramModel
order: 5
smoothing: kneser_ney  # or witten_bell, laplace, none
alpha: 1.0             # what laplace adds to every count
