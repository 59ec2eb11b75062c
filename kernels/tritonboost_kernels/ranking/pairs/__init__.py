"""What the pairwise losses share: the logistic loss of one pair."""
