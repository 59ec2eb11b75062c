"""Lists of row ranges."""
