"""Turn the stored values of a sparse table into byte bins."""

OPS = ["bin_entries"]
COMPILED = ["bin_entries"]
