"""The boosting loop, and what watches it."""
