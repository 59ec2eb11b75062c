"""The best split of each open node, among all boundaries between its values."""

OPS = ["find_best_splits"]
COMPILED = OPS
