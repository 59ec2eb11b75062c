"""Choose each feature's cuts from a sorted sample."""
