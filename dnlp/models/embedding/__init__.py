"""Vectors for words and documents, from predicting contexts or from counting them."""
