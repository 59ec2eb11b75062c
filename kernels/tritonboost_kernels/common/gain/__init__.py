"""The weight of a leaf and the score that split gains are made of."""
