"""The one driver, run folders, saved models and TensorBoard."""
