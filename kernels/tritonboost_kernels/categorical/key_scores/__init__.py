"""Measure how much a key says about the targets, or about the gradients."""

OPS = ["sum_agreements", "sum_squares"]
COMPILED = OPS
