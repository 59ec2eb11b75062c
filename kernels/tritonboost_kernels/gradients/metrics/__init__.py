"""Sum a loss over the rows of an evaluation set."""
