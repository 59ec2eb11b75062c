"""Predict from trees whose leaves are vectors, once `find_leaves` has walked each tree."""

OPS = ["add_leaf_values"]
COMPILED = OPS
