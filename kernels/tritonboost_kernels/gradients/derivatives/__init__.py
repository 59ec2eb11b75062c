"""Gradient and hessian of each loss."""

OPS = ["compute_gradients", "compute_run_gradients"]
COMPILED = ["compute_gradients"]
