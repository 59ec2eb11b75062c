"""Losses: their derivatives, rounded to integers, and their sums as metrics."""
