"""Choose each feature's cuts from a sorted sample."""

OPS = ["choose_cuts"]
