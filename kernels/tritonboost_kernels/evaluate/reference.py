from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.records import Forest

_WALKS_AT_ONCE = 1 << 14  # keeps the temporaries in the processor's cache


def sum_leaves(
    features: np.ndarray, forest: Forest, trees: range, bias: np.ndarray, raw: np.ndarray
) -> None:
    """Fill `raw`, float64 (rows, outputs): the leaves' values summed in tree order, then `bias`.

    `features` is float32 (rows, features), and `trees` holds whole rounds. `bias` has the shape of
    `raw`, or of one row of it.
    """
    raw[:] = 0
    for rows, tree, leaves in _walk(features, forest, trees):
        raw[rows, tree % raw.shape[1]] += forest.value.take(leaves)
    raw += bias


def add_to_margins(
    features: np.ndarray, forest: Forest, first_row: int, margins: np.ndarray
) -> None:
    """Add every tree to `margins`, float32 (outputs, all rows), rounding as training does."""
    block = margins[:, first_row : first_row + len(features)]
    for rows, tree, leaves in _walk(features, forest, range(len(forest.depth))):
        block[tree % len(margins), rows] += forest.value.take(leaves).astype(np.float32)


def find_leaves(features: np.ndarray, forest: Forest, trees: range, leaves: np.ndarray) -> None:
    """Fill `leaves`, int32 (rows, trees), with the number of the node that each row ends in."""
    for rows, tree, reached in _walk(features, forest, trees):
        leaves[rows, tree - trees.start] = reached - forest.roots[tree]


def _walk(
    features: np.ndarray, forest: Forest, trees: range
) -> Iterator[tuple[slice, int, np.ndarray]]:
    """Blocks of rows with a tree and their leaves in it. A few rows walk many trees at once."""
    for first_row in range(0, len(features), _WALKS_AT_ONCE):
        rows = slice(first_row, first_row + _WALKS_AT_ONCE)
        block = np.ascontiguousarray(features[rows])
        row_starts = np.arange(len(block)) * block.shape[1]
        step = _WALKS_AT_ONCE // len(block)
        for first in range(0, len(trees), step):
            batch = trees[first : first + step]
            roots = forest.roots[batch.start : batch.stop, None]
            node = np.repeat(roots, len(block), axis=1)
            for _ in range(forest.depth[batch.start : batch.stop].max()):
                left = forest.left.take(node)
                value = block.take(row_starts + forest.feature.take(node))
                goes_right = value >= forest.threshold.take(node)
                goes_right |= np.isnan(value) & (forest.default_left.take(node) == 0)
                node = np.where(left > 0, roots + left + goes_right, node)
            for tree, leaves in zip(batch, node, strict=True):
                yield rows, tree, leaves
