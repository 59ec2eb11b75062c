"""One tree for all outputs: a sketch of the gradients, its splits, and leaves that are vectors."""
