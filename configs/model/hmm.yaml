# A hidden Markov model, with a suffix model for unseen words.
_target_: dnlp.models.hmm.HMM
smoothing: 1.0          # counts added to each tag's transitions
word_smoothing: 0.5     # to each word's tags
suffix_smoothing: 10.0  # to each suffix's tags
suffix_length: 4
rare: 10                # words seen at most this often train the suffix model
