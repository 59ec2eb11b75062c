"""Losses, with their derivatives, links and intercepts, and the metrics."""
