"""Trees over raw features, a block of rows at a time: bin the block once, then walk bytes."""
