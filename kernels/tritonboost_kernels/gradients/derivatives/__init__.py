"""Gradient and hessian of each loss."""
