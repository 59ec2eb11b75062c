"""Turn raw predictions into probabilities, classes and other outputs."""

OPS = ["apply_link"]
COMPILED = ["apply_link"]
