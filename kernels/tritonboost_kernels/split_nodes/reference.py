import numpy as np

from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split
from tritonboost_kernels.common.segments.reference import list_segments
from tritonboost_kernels.records import Level, Nodes, Rules, Segments


def split_nodes(
    level: Level,
    left_sums: np.ndarray,
    rules: Rules,
    nodes: Nodes,
    to_partition: Segments,
    child_sizes: np.ndarray,
) -> None:
    """Split every open node whose gain is enough, in order, and list those in `to_partition`.

    Their places in `child_sizes`, int32 (trees, capacity, 2), are zeroed for the partition.
    """
    for tree, size in enumerate(level.size):
        gain, split = decode_candidate(nodes.best[tree, level.node[tree, :size]])
        chosen = np.flatnonzero((gain > rules.least_gain[tree]) & (gain >= rules.gamma[tree]))
        parent, split = level.node[tree, chosen], split[chosen]
        left = 2 * (nodes.n_splits[tree] + np.arange(len(chosen))) + 1
        nodes.n_splits[tree] += len(chosen)
        nodes.left[tree, parent] = left
        nodes.split[tree, parent] = split
        sums = left_sums[tree, chosen, decode_split(split)[0]]
        for child, child_sums in (left, sums), (left + 1, nodes.sums[tree, parent] - sums):
            nodes.sums[tree, child] = child_sums
            nodes.left[tree, child] = nodes.best[tree, child] = 0
        list_segments(to_partition, tree, nodes, parent)
        child_sizes[tree, : len(chosen)] = 0
