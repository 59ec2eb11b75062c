"""Find the one split that a whole level of a symmetric tree shares."""

OPS = ["adopt_level_split", "sum_level_gains"]
COMPILED = ["adopt_level_split", "sum_level_gains"]
