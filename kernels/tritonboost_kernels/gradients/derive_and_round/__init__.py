"""The gradients of one tree, computed and rounded in the same pass."""

OPS = ["derive_and_round"]
