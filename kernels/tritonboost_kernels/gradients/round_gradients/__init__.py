"""Round gradients to integers, whose sums do not depend on order."""

OPS = ["round_gradients", "round_run_gradients"]
COMPILED = ["round_gradients"]
