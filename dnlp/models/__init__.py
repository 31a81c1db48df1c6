"""What is learned. Nothing is imported here, so that a model without torch loads without it."""
