"""Give children to the nodes whose best split is worth taking."""

OPS = ["split_nodes"]
COMPILED = ["split_nodes"]
