"""Running counts along rows that are sorted by key, then by time."""

OPS = ["count_in_order"]
COMPILED = OPS
