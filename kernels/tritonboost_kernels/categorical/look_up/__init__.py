"""Statistics from a model's tables."""
