"""Round gradients to integers, whose sums do not depend on order."""
