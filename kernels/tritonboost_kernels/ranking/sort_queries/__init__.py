"""The rows of each query by falling score."""
