"""Partitioning on its own, for plain row numbers and a table of any strides."""

OPS = ["divide_rows"]
