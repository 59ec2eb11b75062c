"""NumPy reference for predicting for sparse rows."""

from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.sparse.columns.reference import look_up
from tritonboost_kernels.sparse.records import FloatTrees, SparseFloats


def add_sparse_leaves(
    table: SparseFloats, forest: FloatTrees, trees: range, margins: np.ndarray
) -> None:
    """Add each row's leaf values to its margins, one by one and in the type of those.

    - `trees`: the trees of `forest` to use, in whole rounds. Tree t adds to output t % outputs.
    - `margins`: (outputs, rows). They are float64 in a prediction, and float32 in training.
    """
    for tree, leaves in _walk(table, forest, trees):
        values = forest.value[forest.roots[tree] + leaves]
        margins[tree % len(margins)] += values.astype(margins.dtype)


def find_sparse_leaves(
    table: SparseFloats, forest: FloatTrees, trees: range, leaves: np.ndarray
) -> None:
    """Fill `leaves`, int32 (rows, trees), with node numbers counted from each tree's root."""
    for tree, reached in _walk(table, forest, trees):
        leaves[:, tree - trees.start] = reached


def pack_trees(
    roots: np.ndarray,
    left: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
) -> np.ndarray:
    """`FloatTrees.nodes`, from an array for each field. `left` is 0 in a leaf."""
    own = np.arange(len(left)) - np.repeat(roots[:-1], np.diff(roots))
    bits = np.where(left > 0, threshold, np.float32("nan")).view(np.int32)
    is_split = left > 0
    fields = np.where(is_split, left, own), feature * is_split, bits, is_split & (missing_left == 0)
    return np.stack(fields, axis=1, dtype=np.int32)


def _walk(
    table: SparseFloats, forest: FloatTrees, trees: range
) -> Iterator[tuple[int, np.ndarray]]:
    read = look_up(*table)
    for tree in trees:
        node = np.zeros(len(table.start) - 1, np.int32)
        for _ in range(forest.depth[tree]):
            left, column, bits, missing_right = forest.nodes[forest.roots[tree] + node].T
            value = read(column)
            node = left + ((value >= bits.view(np.float32)) | np.isnan(value) & (missing_right > 0))
        yield tree, node
