"""Readers, named sets, tokenisers, vocabularies and batching, in NumPy."""
