import numpy as np

from tritonboost_kernels.records import Nodes, Segments


def list_segments(segments: Segments, tree: int, nodes: Nodes, listed: np.ndarray) -> None:
    """Make the nodes `listed` the segments of `tree`."""
    size = len(listed)
    start, stop = nodes.start[tree, listed], nodes.stop[tree, listed]
    length = stop - start
    segments.size[tree] = size
    segments.n_rows[tree] = length.sum()
    segments.node[tree, :size] = listed
    segments.start[tree, :size] = start
    segments.stop[tree, :size] = stop
    segments.before[tree, :size] = np.cumsum(length) - length
