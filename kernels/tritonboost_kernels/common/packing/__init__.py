"""Packed histograms, where one word holds a bin's gradient and hessian."""
