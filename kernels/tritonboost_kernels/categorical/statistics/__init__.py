"""From counts to a statistic's bin in training, and to the table that a model keeps."""

OPS = ["bin_statistics", "tabulate_labels"]
COMPILED = ["bin_statistics"]
