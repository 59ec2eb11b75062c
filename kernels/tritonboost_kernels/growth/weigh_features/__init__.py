"""Column sampling in which some features are likelier than others."""

OPS = ["draw_weighted_features"]
