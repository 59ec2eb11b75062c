"""Give grown trees their values in real units."""

OPS = ["finish_trees"]
COMPILED = ["finish_trees"]
