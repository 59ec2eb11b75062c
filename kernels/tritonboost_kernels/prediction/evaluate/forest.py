"""A model's trees in the form that evaluators walk.

Each feature's thresholds, 254 at a time, make a column of bytes: a value's bin is the number of
them at or below it, and 255 if it is missing. A node is one integer,

    left << shift | column << 9 | missing_left << 8 | boundary

and a row goes right if `(bin + missing_left) & 255 > boundary`. The addition wraps a missing value
around to 0. A leaf is its own left child and has the boundary 255, so rows that reach it stay.
The boundary is the number of a cut plus `missing_left`. The number 254 is no cut's: it makes
`column` the number of a set of whole numbers, and rows whose feature is in that set go right.
"""

from typing import NamedTuple

from tritonboost_kernels.records import Array

MOST_CUTS = 254
COLUMN_SHIFT = 9
SHORT_SHIFT, LONG_SHIFT = 20, 32  # where `left` starts in an int32 node, and in an int64 one
MOST_SYMMETRIC_DEPTH = 8  # a leaf's index fits a byte
ZERO = 1e-35  # what LightGBM takes for zero


class Sets(NamedTuple):
    """The sets of categories that nodes test, as bitsets of 32-bit words laid end to end."""

    feature: Array  # int32 (sets,)
    start: Array  # int32 (sets + 1,): each set's words in `bits`
    bits: Array  # int32


class Forest(NamedTuple):
    """A model's trees end to end, with the cuts that bin their inputs.

    Tree t adds to output t % outputs. `nodes` and `value` have an element for each node, and
    `feature` names the input that each column of bins is made from. If the leaves are vectors,
    `value` has all outputs of one node after another, and only `add_leaf_values` may read it.
    """

    roots: Array  # int64 (trees + 1,): each tree's first node, then the number of nodes
    depth: Array  # int32 (trees,)
    # uint8 (trees,): 1 if it is complete, numbered level by level, and has one test for each level
    is_symmetric: Array
    nodes: Array  # int32 or int64
    value: Array  # float64: what a leaf adds to the margin
    feature: Array  # int32 (columns,)
    zero_is_missing: Array  # uint8 (columns,)
    cuts: Array  # float32 (columns, 256), rising and padded with NaN
    sets: Sets | None


def left_shift(nodes: Array) -> int:
    """The bit at which the left child's number starts in these packed nodes."""
    return SHORT_SHIFT if nodes.itemsize == 4 else LONG_SHIFT


def tests_a_set(nodes: Array) -> Array:
    """Whether each packed node tests a set of categories, and not a threshold."""
    return (nodes & 255) - (nodes >> 8 & 1) == MOST_CUTS
