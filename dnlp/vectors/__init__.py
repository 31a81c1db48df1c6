"""Asking questions of word vectors, and writing them out."""

from dnlp.vectors.queries import WordVectors

__all__ = ["WordVectors"]
