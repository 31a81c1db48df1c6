# A weighted mean of saved language models that share a vocabulary.
_target_: dnlp.run.mixing.of_runs
runs: null    # such as [runs/ngram,runs/lstm]; ARPA files too
trust: false  # let them name classes outside dnlp
