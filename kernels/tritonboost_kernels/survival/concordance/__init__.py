"""Harrell's concordance index, without a table of pairs.

With the rows in order of falling time, those that are known to outlast a row are a prefix. So each
row asks for the weight of the higher scores in a prefix. A merge sort of the scores answers all of
them: a prefix is made of one sorted run for each bit of its length.
"""

OPS = ["sum_concordance"]
COMPILED = ["sum_concordance"]
