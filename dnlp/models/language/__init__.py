"""Language models. Nothing is imported here, so that a count model loads without torch."""
