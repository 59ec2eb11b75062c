"""Fit the leaves of one tree to every output's gradients, and add them to the margins."""

OPS = ["sum_leaf_vectors", "weigh_leaf_vectors", "add_leaf_vectors"]
COMPILED = ["sum_leaf_vectors", "add_leaf_vectors"]
