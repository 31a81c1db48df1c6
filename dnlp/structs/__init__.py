"""Distributions over structures."""

from dnlp.structs.chain import LinearChain, NBest

__all__ = ["LinearChain", "NBest"]
