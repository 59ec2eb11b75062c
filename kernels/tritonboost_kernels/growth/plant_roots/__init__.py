"""Start new trees."""

OPS = ["plant_roots"]
COMPILED = ["plant_roots"]
