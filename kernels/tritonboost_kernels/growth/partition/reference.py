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
    """Copy each segment to the other half of `entries`, the left child's rows first.

    The children's row counts are added to `child_sizes`. Order within a child is arbitrary, as
    integer sums do not depend on it. `max_segments` bounds the size of the list.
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
