"""dnlp beside its peers: the same machine, threads, model size and data, in one run."""
