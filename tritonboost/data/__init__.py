"""Tables in: checks, targets and bins."""
