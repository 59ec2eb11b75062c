"""Move the rows of split nodes to their children."""

OPS = ["partition_rows"]
COMPILED = ["partition_rows"]
