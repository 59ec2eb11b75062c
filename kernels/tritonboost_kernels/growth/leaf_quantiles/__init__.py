"""Refit leaves to a quantile of their rows' residuals, by radix selection."""
