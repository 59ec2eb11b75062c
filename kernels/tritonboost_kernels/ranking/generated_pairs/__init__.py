"""PairLogit over the rows of a query that differ in label. No pair is stored."""

OPS = ["derive_generated_pairs", "sum_generated_pair_loss"]
COMPILED = OPS
