"""NumPy reference for lists of nodes with their ranges of rows."""

import numpy as np

from tritonboost_kernels.records import Nodes, Segments


def list_segments(segments: Segments, tree: int, nodes: Nodes, listed: np.ndarray) -> None:
    """Make the nodes numbered `listed` the segments of `tree`, in that order.

    Each takes its range from `nodes.start` and `nodes.stop`. An empty list is allowed.
    """
    size = len(listed)
    start, stop = nodes.start[tree, listed], nodes.stop[tree, listed]
    length = stop - start
    segments.size[tree] = size
    segments.n_rows[tree] = length.sum()
    segments.node[tree, :size] = listed
    segments.start[tree, :size] = start
    segments.stop[tree, :size] = stop
    segments.before[tree, :size] = np.cumsum(length) - length
