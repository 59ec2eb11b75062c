"""Sum floats by span in a fixed order: the totals of queries that come new with each call."""

OPS = ["sum_spans"]
