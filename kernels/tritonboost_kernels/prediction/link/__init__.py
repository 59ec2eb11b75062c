"""Turn raw predictions into probabilities, classes and other outputs."""
