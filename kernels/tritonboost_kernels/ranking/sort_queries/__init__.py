"""The rows of each query by falling score."""

OPS = ["sort_queries"]
COMPILED = OPS
