"""Sum a loss over the rows of an evaluation set."""

OPS = ["sum_losses"]
COMPILED = OPS
