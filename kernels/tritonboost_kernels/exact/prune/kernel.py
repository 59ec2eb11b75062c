"""Triton code for pruning a grown tree by `gamma`."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import decode_candidate
from tritonboost_kernels.records import Nodes, Regularisation
from tritonboost_kernels.tuning import config, size_class, tuned


@tuned([config(4, BLOCK_NODES=128), config(16, BLOCK_NODES=512)])
def _prune_kernel(rules, nodes, size_class, BLOCK_NODES: tl.constexpr):
    """One program owns the whole tree, from the deepest nodes up.

    It reads no rows, and a barrier between depths stands in for a launch at each.
    """
    n_nodes, height = 2 * tl.load(nodes.n_splits) + 1, tl.load(nodes.height)
    for rise in range(height):
        for base in range(0, n_nodes, BLOCK_NODES):
            node = base + tl.arange(0, BLOCK_NODES)
            at_depth = tl.load(nodes.depth + node, node < n_nodes, -1) == height - 1 - rise
            left = tl.load(nodes.left + node, at_depth, 0)
            gain, _ = decode_candidate(tl.load(nodes.best + node, left > 0, 0))
            is_weak = (left > 0) & (gain.to(tl.float64) < tl.load(rules.gamma))
            is_weak &= tl.load(nodes.left + left, is_weak, 1) == 0
            is_weak &= tl.load(nodes.left + left + 1, is_weak, 1) == 0
            tl.store(nodes.left + node, 0, is_weak)
        tl.debug_barrier()


@tuned([config(4, BLOCK_ROWS=128), config(4, BLOCK_ROWS=512)])
def _settle_rows_kernel(
    nodes, entries_ptr, leaves_ptr, n_rows, size_class, BLOCK_ROWS: tl.constexpr
):
    """One program owns a block of rows, which climb until none is below a pruned split.

    Rows are read and written once, in order. Where nothing was pruned the loop runs once.
    """
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    node = tl.load(entries_ptr + row, row < n_rows, 0).to(tl.int32)
    n_moved = 1
    while n_moved > 0:
        parent = tl.load(nodes.parent + node, node > 0, 0)
        is_cut_off = tl.load(nodes.left + parent, node > 0, 1) == 0
        node = tl.where(is_cut_off, parent, node)
        n_moved = tl.sum(is_cut_off.to(tl.int32))
    tl.store(leaves_ptr + row, node, row < n_rows)


def prune_tree(rules: Regularisation, nodes: Nodes) -> None:
    """From the bottom up, undo the splits whose gain is below `gamma`; see the reference."""
    _prune_kernel[(1,)](rules, nodes, size_class(nodes.left.shape[1]))


def settle_rows(nodes: Nodes, entries: torch.Tensor, leaves: torch.Tensor) -> None:
    """Find each row's leaf in the pruned tree; see `reference.settle_rows`."""
    _settle_rows_kernel[lambda tile: (triton.cdiv(len(leaves), tile["BLOCK_ROWS"]),)](
        nodes, entries, leaves, len(leaves), size_class(len(leaves))
    )
