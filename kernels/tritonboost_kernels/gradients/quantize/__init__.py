"""The rounding of a fit on its own, for two plain arrays."""

OPS = ["find_magnitudes", "round_to_shorts"]
