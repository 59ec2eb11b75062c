"""Find each open node's best split in one pass over a sparse table's columns."""

OPS = ["scan_columns"]
COMPILED = ["scan_columns"]
