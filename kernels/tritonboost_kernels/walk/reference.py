import numpy as np

from tritonboost_kernels.common.routing.reference import decode_split, goes_left
from tritonboost_kernels.records import N_BINS, Bins, Nodes

_ROWS_AT_ONCE = 1 << 14  # keeps the temporaries in the processor's cache


def walk_trees(
    bins: Bins, nodes: Nodes, values: np.ndarray, depth: int, margins: np.ndarray
) -> None:
    """Add to `margins`, float32 (trees, rows), the value of the leaf that each row reaches.

    No leaf is deeper than `depth`.
    """
    n_rows, width = bins.by_row.shape
    for tree, n_splits in enumerate(nodes.n_splits):
        left, split = (each[tree, : 2 * n_splits + 1, None] for each in (nodes.left, nodes.split))
        # Where each bin leads from each node. A leaf leads to itself.
        child = left + ~goes_left(np.arange(N_BINS), split)
        following = np.where(left > 0, child, np.arange(len(left))[:, None]).ravel()
        feature = np.where(left > 0, decode_split(split)[0], 0).ravel().astype(np.intp)
        for first in range(0, n_rows, _ROWS_AT_ONCE):
            block = bins.by_row[first : first + _ROWS_AT_ONCE]
            row_starts = np.arange(len(block)) * width
            node = np.zeros(len(block), np.intp)
            for _ in range(depth):
                node = following.take(node * N_BINS + block.take(row_starts + feature.take(node)))
            with np.errstate(over="ignore", invalid="ignore"):
                margins[tree, first : first + len(block)] += values[tree].take(node)
