"""Round gradients to integers, whose sums do not depend on order."""

OPS = ["round_gradients"]
COMPILED = ["round_gradients"]
