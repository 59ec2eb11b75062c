"""List the new children and plan their histograms."""

OPS = ["open_children"]
COMPILED = ["open_children"]
