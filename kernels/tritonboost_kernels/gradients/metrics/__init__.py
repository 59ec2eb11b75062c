"""Sum a loss over the rows of an evaluation set."""

OPS = ["sum_losses", "sum_run_losses"]
COMPILED = ["sum_losses"]
