"""Turn features into byte bins."""
