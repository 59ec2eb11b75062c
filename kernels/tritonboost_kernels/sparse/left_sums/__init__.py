"""Sum the gradients that each open node's best split sends left, from that split's column."""

OPS = ["sum_left_children"]
COMPILED = ["sum_left_children"]
