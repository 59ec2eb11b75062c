"""YetiRank: pairs of neighbours in noisy rankings."""
