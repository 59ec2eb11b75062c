"""Triton code for agreeing on splits when workers scan different features."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.routing.kernel import decode_candidate, split_feature
from tritonboost_kernels.records import Level, Nodes
from tritonboost_kernels.tuning import config, size_class, tuned

_CONFIGS = [config(4, BLOCK_NODES=128), config(1, BLOCK_NODES=32)]


@triton.jit
def _open_nodes(level, capacity, BLOCK_NODES: tl.constexpr):
    tree = tl.program_id(1).to(tl.int64)
    index = tl.program_id(0) * BLOCK_NODES + tl.arange(0, BLOCK_NODES)
    inside = index < tl.load(level.size + tree)
    return (
        tree,
        index,
        inside,
        tree * capacity + tl.load(level.node + tree * capacity + index, inside, 0),
    )


@tuned(_CONFIGS)
def _offer_splits_kernel(
    level, nodes, left_sums_ptr, offers_ptr, first_feature, n_features, list_length, n_open,
    capacity, size_class, BLOCK_NODES: tl.constexpr,
):  # fmt: skip
    """One program copies three integers for each of a block of one tree's open nodes.

    It is tiny, and bound by its launch.
    """
    tree, index, inside, node = _open_nodes(level, capacity, BLOCK_NODES)
    best = tl.load(nodes.best + node, inside, 0)
    place = (tree * list_length + index) * n_features + split_feature(decode_candidate(best)[1])
    offers_ptr += 3 * (tree * n_open + index)
    tl.store(offers_ptr, best - (first_feature << 9), best != 0)
    for part in tl.static_range(2):
        tl.store(
            offers_ptr + 1 + part, tl.load(left_sums_ptr + 2 * place + part, best != 0), best != 0
        )


@tuned(_CONFIGS)
def _accept_splits_kernel(
    offers_ptr, level, nodes, n_workers, n_open, capacity, size_class, BLOCK_NODES: tl.constexpr
):
    """One program owns a block of one tree's open nodes, and loops over the workers' offers.

    It is tiny, and bound by its launch.
    """
    tree, index, inside, node = _open_nodes(level, capacity, BLOCK_NODES)
    best, place = tl.zeros_like(node), 3 * (tree * n_open + index)
    winner = place
    for _ in range(n_workers):
        offer = tl.load(offers_ptr + place, inside, 0)
        winner, best = tl.where(offer > best, place, winner), tl.maximum(offer, best)
        place += 3 * n_open * tl.num_programs(1)
    tl.store(nodes.best + node, best, inside)
    for part in tl.static_range(2):
        tl.store(
            nodes.left_sums + 2 * node + part,
            tl.load(offers_ptr + winner + 1 + part, inside),
            inside,
        )


def offer_splits(
    level: Level, nodes: Nodes, left_sums: torch.Tensor, first_feature: int, offers: torch.Tensor
) -> None:
    """Pack this worker's best split of each open node, for the others; see the reference."""
    (n_trees, n_open, _), (_, list_length, n_features, _) = offers.shape, left_sums.shape
    _offer_splits_kernel[lambda tile: (triton.cdiv(n_open, tile["BLOCK_NODES"]), n_trees)](
        level, nodes, left_sums, offers, first_feature, n_features, list_length, n_open,
        nodes.left.shape[1], size_class(n_open),
    )  # fmt: skip


def accept_splits(offers: torch.Tensor, level: Level, nodes: Nodes) -> None:
    """Give each open node the best of all workers' offers; see `reference.accept_splits`."""
    n_workers, n_trees, n_open, _ = offers.shape
    _accept_splits_kernel[lambda tile: (triton.cdiv(n_open, tile["BLOCK_NODES"]), n_trees)](
        offers, level, nodes, n_workers, n_open, nodes.left.shape[1], size_class(n_open)
    )
