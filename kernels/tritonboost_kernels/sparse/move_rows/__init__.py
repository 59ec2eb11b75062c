"""Move the rows of a sparse table from the nodes just split to their children."""

OPS = ["move_rows"]
COMPILED = ["move_rows"]
