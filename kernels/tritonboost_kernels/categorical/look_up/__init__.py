"""Statistics from a model's tables."""

OPS = ["look_up_statistics"]
