"""Predict for sparse rows, at a cost that does not depend on the number of columns."""

OPS = ["add_sparse_leaves", "find_sparse_leaves"]
COMPILED = ["add_sparse_leaves", "find_sparse_leaves"]
