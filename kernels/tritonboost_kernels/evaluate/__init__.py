"""Send rows of raw features through a forest."""
