"""NumPy reference for predicting from a model's trees."""

from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.prediction.evaluate.forest import (
    COLUMN_SHIFT,
    ZERO,
    Forest,
    Sets,
    left_shift,
    tests_a_set,
)
from tritonboost_kernels.records import MISSING_BIN

_WALKS_AT_ONCE = 1 << 14  # keeps the temporaries in the processor's cache


def sum_leaves(
    features: np.ndarray, forest: Forest, trees: range, bias: np.ndarray, raw: np.ndarray
) -> None:
    """Predict raw margins: the sum of each row's leaf values, plus a bias.

    Values are summed in tree order and `bias` is added last, so that every device rounds alike.

    - `features`: float32 (rows, features), NaN where missing.
    - `trees`: the trees of `forest` to use, in whole rounds. With none, the result is `bias`.
    - `bias`: float64, with the shape of `raw` or of one row of it.
    - `raw`: float64 (rows, outputs), filled.
    """
    raw[:] = 0
    for rows, tree, leaves in _walk(features, forest, trees):
        raw[rows, tree % raw.shape[1]] += forest.value.take(leaves)
    raw += bias


def add_to_margins(
    features: np.ndarray, forest: Forest, first_row: int, margins: np.ndarray
) -> None:
    """Add every tree to a block of margins, rounding as training does.

    - `features`: float32 (rows, features), the block.
    - `first_row`: the row of `margins` at which the block starts.
    - `margins`: float32 (outputs, all rows). The leaf values of `forest` are added one by one, in
      float32.
    """
    block = margins[:, first_row : first_row + len(features)]
    for rows, tree, leaves in _walk(features, forest, range(len(forest.depth))):
        block[tree % len(margins), rows] += forest.value.take(leaves).astype(np.float32)


def find_leaves(features: np.ndarray, forest: Forest, trees: range, leaves: np.ndarray) -> None:
    """Find the leaf that each row reaches in each tree.

    - `features`: float32 (rows, features), NaN where missing.
    - `trees`: the trees of `forest` to walk.
    - `leaves`: int32 (rows, trees), filled with node numbers, counted from each tree's root.
    """
    for rows, tree, reached in _walk(features, forest, trees):
        leaves[rows, tree - trees.start] = reached - forest.roots[tree]


def bin_block(features: np.ndarray, forest: Forest) -> np.ndarray:
    """Bin float32 (rows, features) by the forest's own thresholds, to uint8 (columns, rows)."""
    bins = np.empty((len(forest.feature), len(features)), np.uint8)
    for column, values in enumerate(features.T[forest.feature]):
        bins[column] = forest.cuts[column].searchsorted(values, "right")
        is_zero = forest.zero_is_missing[column] and np.abs(values) <= ZERO
        bins[column, np.isnan(values) | (is_zero != 0)] = MISSING_BIN
    return bins


def goes_right(
    nodes: np.ndarray, features: np.ndarray, bins: np.ndarray, sets: Sets | None
) -> np.ndarray:
    """Whether each row goes right at each of the packed `nodes`, (anything, rows or 1).

    `bins` is `bin_block` of `features`, which are read themselves only by nodes that test one of
    `sets`.
    """
    column = (nodes & (1 << left_shift(nodes)) - 1) >> COLUMN_SHIFT
    missing_left, row = nodes >> 8 & 1, np.arange(len(features))
    cell = column.astype(np.intp) * len(row) + row
    is_right = (bins.take(cell, mode="clip") + missing_left) & 255 > nodes & 255
    if sets is None:
        return is_right
    is_set = tests_a_set(nodes)
    index = np.where(is_set, column, 0)
    value = features[row, sets.feature[index]]
    is_inside = (value >= 0) & (value < 32 * (sets.start[index + 1] - sets.start[index]))
    code = np.where(is_inside, value, 0).astype(np.int32)
    is_member = is_inside & (sets.bits[sets.start[index] + (code >> 5)] >> (code & 31) & 1 > 0)
    return np.where(is_set, is_member | (np.isnan(value) & (missing_left == 0)), is_right)


def _walk(
    features: np.ndarray, forest: Forest, trees: range
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Blocks of rows with a tree and their leaves in it. A few rows walk many trees at once."""
    n_rows = max(min(_WALKS_AT_ONCE, (1 << 23) // len(forest.feature)), 1)
    for first_row in range(0, len(features), n_rows):
        block = features[(rows := slice(first_row, first_row + n_rows))]
        bins, step = bin_block(block, forest), _WALKS_AT_ONCE // len(block)
        for first in range(0, len(trees), step):
            batch = trees[first : first + step]
            own = slice(batch.start, batch.stop)
            roots = node = forest.roots[own, None]
            if len(batch) == 1 and forest.is_symmetric[batch.start]:
                node = roots + _index_bits(forest, batch.start, bins)
            else:
                for _ in range(max(forest.depth[own].max(), 1)):
                    packed = forest.nodes.take(node)
                    node = (
                        roots
                        + (packed >> left_shift(packed))
                        + goes_right(packed, block, bins, forest.sets)
                    )
            for tree, leaves in zip(batch, node, strict=True):
                yield rows, tree, leaves


def _index_bits(forest: Forest, tree: int, bins: np.ndarray) -> np.ndarray:
    """Each row's leaf in a symmetric tree, where each level's test gives one bit of its number."""
    depth, index = int(forest.depth[tree]), np.zeros(bins.shape[1], np.uint8)
    for node in forest.nodes[forest.roots[tree] + (1 << np.arange(depth)) - 1].tolist():
        column = (node & (1 << left_shift(forest.nodes)) - 1) >> COLUMN_SHIFT
        index += index + (bins[column] + (node >> 8 & 1) > node & 255)
    return index + np.intp((1 << depth) - 1)
