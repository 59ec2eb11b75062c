"""From trees' nodes, laid end to end, to the parts of a `Forest`.

Below, `left` is each node's left child or 0 in a leaf, `index` its number within its tree, and
`test` the part of its packed form below the left child. All are integers (nodes,).
"""

import numpy as np

from tritonboost_kernels.prediction.evaluate import forest as form
from tritonboost_kernels.records import N_BINS, Array

LEAF_TEST = N_BINS - 1


def gather_cuts(features: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Group the splits' distinct thresholds into columns of cuts that a byte can index.

    Returns each such column's feature and cuts, then each split's column and cut.
    """
    bits = (thresholds + 0).view(np.int32)  # -0 is 0
    keys = (features.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))
    distinct, cut = np.unique(keys, return_inverse=True)
    example = np.empty(len(distinct), np.intp)  # `return_index` would need a slower, stable sort
    example[cut] = np.arange(len(cut))
    feature = features[example]
    boundary = (np.arange(len(example)) - np.searchsorted(feature, feature)) % form.MOST_CUTS
    column = np.cumsum(boundary == 0) - 1
    cuts = np.full((column.max(initial=0) + 1, N_BINS), np.nan, np.float32)
    cuts[column, boundary] = thresholds[example] + 0
    return np.resize(feature[boundary == 0], len(cuts)), cuts, column[cut], boundary[cut]


def encode_tests(column: np.ndarray, cut: Array, missing_left: np.ndarray) -> np.ndarray:
    """The `test` of splits at these cuts of these columns."""
    return column << form.COLUMN_SHIFT | cut + 257 * missing_left.astype(np.int64)


def pack_nodes(left: np.ndarray, index: np.ndarray, test: np.ndarray) -> np.ndarray:
    """`Forest.nodes`: int32 if that holds them all, else int64."""
    left = np.where(left > 0, left, index).astype(np.int64)
    if test.max(initial=0) >> form.SHORT_SHIFT or left.max(initial=0) >> (31 - form.SHORT_SHIFT):
        return left << form.LONG_SHIFT | test
    return (left << form.SHORT_SHIFT | test).astype(np.int32)


def find_symmetric(
    roots: np.ndarray, depth: np.ndarray, left: np.ndarray, index: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Flag the trees that are complete and have one test for each level: uint8 (trees,).

    The answer holds only for trees in which every node can be reached.
    """
    # In a complete tree that is numbered level by level, node i's left child is 2i + 1.
    is_first_of_level = index & (index + 1) == 0
    is_like_the_last = is_first_of_level | (test == np.roll(test, 1))
    is_regular = (left == 2 * index + 1) & is_like_the_last & ~form.tests_a_set(test)
    is_complete = np.diff(roots) == (2 << np.minimum(depth, form.MOST_SYMMETRIC_DEPTH)) - 1
    are_regular = np.logical_and.reduceat(is_regular | (left == 0), roots[:-1])
    return (is_complete & (depth <= form.MOST_SYMMETRIC_DEPTH) & are_regular).astype(np.uint8)
