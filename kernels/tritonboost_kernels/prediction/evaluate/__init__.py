"""Trees over raw features, a block of rows at a time: bin the block once, then walk bytes."""

OPS = ["add_to_margins", "find_leaves", "sum_leaves"]
COMPILED = OPS
