"""Splits on bins: their encoding, their order in a tie, and the side a bin takes."""
