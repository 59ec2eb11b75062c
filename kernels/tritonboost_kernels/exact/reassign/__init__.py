"""Moving rows from the nodes just split to their children."""

OPS = ["reassign_rows"]
COMPILED = OPS
