"""Give grown trees their values in real units."""
