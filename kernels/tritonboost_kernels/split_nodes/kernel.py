import torch
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import decode_candidate, split_feature
from tritonboost_kernels.common.segments.kernel import append_segments
from tritonboost_kernels.records import Level, Nodes, Rules, Segments
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_NODES=128), config(32, BLOCK_NODES=1024)], restore_value=["n_splits_ptr"])
def _split_nodes_kernel(
    level, left_sums_ptr, rules, nodes, n_splits_ptr, to_partition, child_sizes_ptr, n_features,
    capacity, list_length, size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program per tree, since children are numbered by a running count."""
    tree = tl.program_id(0).to(tl.int64)
    root = tree * capacity
    size = tl.load(level.size + tree)
    earlier_splits = tl.load(n_splits_ptr + tree)
    least_gain = tl.load(rules.least_gain + tree)
    gamma = tl.load(rules.gamma + tree)

    n_chosen = 0
    n_rows = 0
    for base in range(0, size, BLOCK_NODES):
        index = base + tl.arange(0, BLOCK_NODES)
        node = tl.load(level.node + root + index, index < size, 0)
        parent = root + node
        start, stop = tl.load(nodes.start + parent), tl.load(nodes.stop + parent)
        gradient, hessian = tl.load(nodes.sums + 2 * parent), tl.load(nodes.sums + 2 * parent + 1)
        gain, split = decode_candidate(tl.load(nodes.best + parent))
        chosen = (
            (index < size) & (gain.to(tl.float64) > least_gain) & (gain.to(tl.float64) >= gamma)
        )
        place = (tree * list_length + index) * n_features + split_feature(split)
        left_gradient = tl.load(left_sums_ptr + 2 * place, chosen)
        left_hessian = tl.load(left_sums_ptr + 2 * place + 1, chosen)

        rank = n_chosen + tl.cumsum(chosen.to(tl.int32), 0) - 1
        left = 2 * (earlier_splits + rank) + 1
        tl.store(nodes.left + parent, left, chosen)
        tl.store(nodes.split + parent, split, chosen)
        for side in tl.static_range(2):
            child = root + left + side
            tl.store(
                nodes.sums + 2 * child, gradient - left_gradient if side else left_gradient, chosen
            )
            tl.store(
                nodes.sums + 2 * child + 1, hessian - left_hessian if side else left_hessian, chosen
            )
            tl.store(nodes.left + child, 0, chosen)
            tl.store(nodes.best + child, 0, chosen)
            tl.store(child_sizes_ptr + 2 * (root + rank) + side, 0, chosen)
        n_rows = append_segments(to_partition, root + rank, node, start, stop, chosen, n_rows)
        n_chosen += tl.sum(chosen.to(tl.int32))

    tl.store(n_splits_ptr + tree, earlier_splits + n_chosen)
    tl.store(to_partition.size + tree, n_chosen)
    tl.store(to_partition.n_rows + tree, n_rows)


def split_nodes(
    level: Level,
    left_sums: torch.Tensor,
    rules: Rules,
    nodes: Nodes,
    to_partition: Segments,
    child_sizes: torch.Tensor,
) -> None:
    n_trees, list_length, n_features, _ = left_sums.shape
    _split_nodes_kernel[(n_trees,)](
        level, left_sums, rules, nodes, nodes.n_splits, to_partition, child_sizes, n_features,
        nodes.left.shape[1], list_length, size_class(list_length),
    )  # fmt: skip
