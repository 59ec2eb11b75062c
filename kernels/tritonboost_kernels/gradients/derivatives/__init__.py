"""Gradient and hessian of each loss."""

OPS = ["compute_gradients"]
COMPILED = ["compute_gradients"]
