"""NumPy reference for moving the rows of split nodes to their children."""

import numpy as np

from tritonboost_kernels.common.routing.reference import goes_left, split_column
from tritonboost_kernels.records import Bins, Nodes, Segments


def partition_rows(
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    entries: np.ndarray,
    child_sizes: np.ndarray,
    *,
    max_segments: int,
) -> None:
    """Partition each split node's entries between its two children.

    Order within a child is arbitrary, as integer sums do not depend on it.

    - `bins`, `nodes`: the table, and the splits to apply to it.
    - `to_partition`: the nodes just split, at most `max_segments` in each tree.
    - `entries`: int64 (trees, 2 * rows). Each segment is copied to the same place in the other
      half, the left child's rows first.
    - `child_sizes`: int32 (trees, capacity, 2). Each segment's left and right row counts are added.
    """
    n_rows = len(bins.by_row)
    for tree, size in enumerate(to_partition.size):
        for segment in range(size):
            start = int(to_partition.start[tree, segment])
            source = entries[tree, start : to_partition.stop[tree, segment]]
            split = int(nodes.split[tree, to_partition.node[tree, segment]])
            column = bins.by_column[split_column(bins, tree, split)]
            is_left = goes_left(column.take(source & 0xFFFFFFFF), split)
            left, right = source.compress(is_left), source.compress(~is_left)
            target = entries[tree, (start + n_rows) % (2 * n_rows) :][: len(source)]
            np.concatenate([left, right], out=target)
            child_sizes[tree, segment] += len(left), len(right)
