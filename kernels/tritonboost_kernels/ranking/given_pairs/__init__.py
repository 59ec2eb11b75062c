"""PairLogit over a list of weighted pairs."""
