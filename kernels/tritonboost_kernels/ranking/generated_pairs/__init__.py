"""PairLogit over the rows of a query that differ in label. No pair is stored."""
