"""Move every row down a level, and list only the rows whose histograms will be built."""

OPS = ["sift_rows"]
COMPILED = ["sift_rows"]
