"""Ordered counts of one column, in the order of its rows."""

OPS = ["count_earlier_rows"]
