"""The segmented scan of gradients over the sorted columns, from run to run."""

OPS = ["scan_gradients"]
COMPILED = OPS
