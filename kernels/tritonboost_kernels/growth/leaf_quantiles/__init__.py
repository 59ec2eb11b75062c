"""Refit leaves to a quantile of their rows' residuals, by radix selection."""

OPS = ["count_residuals", "pick_digits"]
COMPILED = OPS
