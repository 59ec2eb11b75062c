"""NumPy reference for listing the new children and planning their histograms."""

import numpy as np

from tritonboost_kernels.common.routing.reference import is_smaller_sibling
from tritonboost_kernels.common.segments.reference import list_segments
from tritonboost_kernels.records import Level, Nodes, Segments


def open_children(
    partitioned: Segments,
    child_sizes: np.ndarray,
    total_sizes: np.ndarray | None,
    n_rows: int,
    nodes: Nodes,
    level: Level,
    to_build: Segments,
    *,
    parents: range,
    first_slot: int,
    subtract: bool,
) -> None:
    """Open the new children, and list those whose histograms are built.

    With `subtract` only the smaller of two siblings is built. The other inherits the parent's slot,
    to be subtracted from.

    - `partitioned`: the nodes just split. Those at the places `parents` of this list are taken.
    - `child_sizes`: int32 (trees, capacity, 2), from `partition_rows` or `sift_rows`.
    - `total_sizes`: `child_sizes` summed over all workers, which must agree on the choice. It is
      None after sifting, which has chosen by the hessians and put the built child first.
    - `n_rows`: the length of one half of `Gradients.entries`.
    - `nodes`: gets the children's `start`, `stop` and `slot`.
    - `level`: filled with all the children.
    - `to_build`: filled with the children to build, which take fresh slots from `first_slot` on.
    """
    for tree, size in enumerate(partitioned.size):
        places = np.arange(parents.start, min(parents.stop, size))
        parent = partitioned.node[tree, places]
        children = nodes.left[tree, parent, None] + np.arange(2)
        sizes = child_sizes[tree, places]
        start, stop = partitioned.start[tree, places, None], partitioned.stop[tree, places, None]
        if total_sizes is None:
            is_built, middle = (
                is_smaller_sibling(nodes.sums[tree, children, 1]),
                start + sizes[:, :1],
            )
            nodes.start[tree, children] = np.where(is_built, start, middle)
            nodes.stop[tree, children] = np.where(is_built, middle, stop)
        else:
            is_built = is_smaller_sibling(total_sizes[tree, places]) | (not subtract)
            moved = (start + np.int64(n_rows)) % (2 * n_rows)
            nodes.stop[tree, children] = moved + np.cumsum(sizes, axis=1)
            nodes.start[tree, children] = nodes.stop[tree, children] - sizes

        index = np.arange(children.size).reshape(-1, 2)
        fresh = first_slot + (index // 2 if subtract else index)
        nodes.slot[tree, children] = np.where(is_built, fresh, nodes.slot[tree, parent, None])
        level.size[tree] = children.size
        level.node[tree, index] = children
        level.slot[tree, index] = nodes.slot[tree, children]
        level.sibling_slot[tree, index] = np.where(is_built, -1, fresh)
        list_segments(to_build, tree, nodes, children[is_built])
