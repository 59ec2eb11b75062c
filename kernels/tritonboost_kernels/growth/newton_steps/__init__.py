"""Refit leaves by further Newton steps."""

OPS = ["sum_by_leaf", "take_newton_steps"]
COMPILED = ["sum_by_leaf"]
