"""Start new trees."""

OPS = ["plant_roots"]
