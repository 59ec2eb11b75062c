"""YetiRank: pairs of neighbours in noisy rankings."""

OPS = ["add_neighbour_pairs"]
COMPILED = OPS
