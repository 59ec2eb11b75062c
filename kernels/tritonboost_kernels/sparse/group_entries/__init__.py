"""Turn a sparse table by row into the rows of each cell: a counting sort."""

OPS = ["group_entries"]
COMPILED = ["group_entries"]
