"""Start new trees."""
