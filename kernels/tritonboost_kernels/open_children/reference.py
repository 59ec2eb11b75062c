import numpy as np

from tritonboost_kernels.common.segments.reference import list_segments
from tritonboost_kernels.records import Level, Nodes, Segments


def open_children(
    partitioned: Segments,
    child_sizes: np.ndarray,
    total_sizes: np.ndarray,
    n_rows: int,
    first_slot: int,
    nodes: Nodes,
    level: Level,
    to_build: Segments,
) -> None:
    """Make the children of the `partitioned` nodes the new level.

    The smaller of two siblings goes on `to_build`, and takes a fresh slot from `first_slot` on; the
    other inherits the parent's slot, to be subtracted from. `total_sizes` is `child_sizes` summed
    over all workers, which must agree on the choice.
    """
    for tree, size in enumerate(partitioned.size):
        parent = partitioned.node[tree, :size]
        children = nodes.left[tree, parent, None] + np.arange(2)
        sizes = child_sizes[tree, :size]
        moved = (partitioned.start[tree, :size] + np.int64(n_rows)) % (2 * n_rows)
        nodes.stop[tree, children] = moved[:, None] + np.cumsum(sizes, axis=1)
        nodes.start[tree, children] = nodes.stop[tree, children] - sizes

        is_built = total_sizes[tree, :size].argmin(axis=1)[:, None] == np.arange(2)
        fresh = first_slot + np.arange(size)[:, None]
        nodes.slot[tree, children] = np.where(is_built, fresh, nodes.slot[tree, parent, None])
        level.size[tree] = 2 * size
        level.node[tree, : 2 * size] = children.ravel()
        level.slot[tree, : 2 * size] = nodes.slot[tree, children].ravel()
        level.sibling_slot[tree, : 2 * size] = np.where(is_built, -1, fresh).ravel()
        list_segments(to_build, tree, nodes, children[is_built])
