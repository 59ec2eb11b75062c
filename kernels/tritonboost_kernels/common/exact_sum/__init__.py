"""Sums of floats that do not depend on order: integers in buckets by exponent."""
