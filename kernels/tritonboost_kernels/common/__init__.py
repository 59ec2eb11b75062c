"""Formulas that several ops use, each written once for NumPy and once for Triton."""
