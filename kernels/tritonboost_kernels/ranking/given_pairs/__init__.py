"""PairLogit over a list of weighted pairs."""

OPS = ["derive_given_pairs", "sum_given_pair_loss"]
COMPILED = OPS
