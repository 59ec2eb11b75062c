"""Shift a tree so that its mean over the rows is zero."""

OPS = ["centre_tree"]
