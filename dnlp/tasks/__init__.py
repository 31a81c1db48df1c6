"""Label encoding, metrics and output formats, in NumPy."""
