"""Censored times: the Cox and accelerated failure time losses, and the concordance index."""
