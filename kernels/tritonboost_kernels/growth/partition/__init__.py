"""Move the rows of split nodes to their children."""
