"""From floats to byte bins."""
