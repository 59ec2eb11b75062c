"""Cox's partial likelihood, by two running sums.

A row's *hazard* is exp(margin). An event's *risk set* is the rows that last at least as long, and S
is the sum of their weighted hazards. With the rows in order of falling time, S is a running sum.
A second one, over the events by rising time, gives each row its sums of w / S and w / S**2.

Both add only positive float64 terms, so nothing cancels however widely the hazards range. Integers
could not span that range, so every backend adds in one fixed order: see `reference.running_sums`.
"""

OPS = ["derive_cox", "sum_cox_losses"]
COMPILED = ["derive_cox", "sum_cox_losses"]
