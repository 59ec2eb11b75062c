"""Turn features into byte bins."""

OPS = ["bin_features"]
COMPILED = ["bin_features"]
