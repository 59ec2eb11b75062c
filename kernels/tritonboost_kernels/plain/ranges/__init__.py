"""The least and greatest values of an argument, for its checks."""

OPS = ["find_ranges"]
