"""Triton code for column sampling and interaction constraints."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.hashing.kernel import random_bits, shuffle
from tritonboost_kernels.common.routing.kernel import split_feature
from tritonboost_kernels.records import Level, Nodes, RandomStream, TreeDraws
from tritonboost_kernels.tuning import config, size_class, tuned

_GROUPS_AT_ONCE = tl.constexpr(8)


@triton.jit
def _draw(tree_key, stage, index, place, is_drawn, length, count):
    if count < length:
        place = shuffle(random_bits(random_bits(tree_key, stage), index), place, length)
        is_drawn &= place < count
    return place, is_drawn


@triton.jit
def _may_interact(nodes, root, node, groups_ptr, feature, n_groups, n_features):
    may = (feature >= 0) & (node == 0)
    for base in range(0, n_groups, _GROUPS_AT_ONCE):
        group = base + tl.arange(0, _GROUPS_AT_ONCE)
        members_ptr = groups_ptr + group.to(tl.int64) * n_features
        holds_all = group < n_groups
        ancestor = node
        while ancestor > 0:
            ancestor = tl.load(nodes.parent + root + ancestor)
            used = split_feature(tl.load(nodes.split + root + ancestor))
            holds_all &= tl.load(members_ptr + used, holds_all, 0) > 0
            may |= feature == used
        wanted = holds_all[:, None] & (feature < n_features)[None, :]
        may |= tl.max(tl.load(members_ptr[:, None] + feature[None, :], wanted, 0), 0) > 0
    return may


@tuned([config(1, BLOCK_FEATURES=32), config(4, BLOCK_FEATURES=256)])
def _choose_features_kernel(
    level, nodes, key, round_ptr, first_output, by_tree, by_level, by_node, draws, groups_ptr,
    allowed_ptr, n_groups, n_features, capacity, list_length, size_class,
    BLOCK_FEATURES: tl.constexpr,
):  # fmt: skip
    """One program owns a block of features of one open node.

    Each feature hashes its own place in the random permutations, so drawing without replacement
    needs no sort and no exchange between threads. The trees of several runs take their key, output
    and counts from `draws` instead, and a node at its run's greatest depth gets no feature.
    """
    index, tree = tl.program_id(0), tl.program_id(2)
    feature = tl.program_id(1) * BLOCK_FEATURES + tl.arange(0, BLOCK_FEATURES)
    root = tree.to(tl.int64) * capacity
    if index < tl.load(level.size + tree):
        node = tl.load(level.node + root + index)
        depth = tl.load(nodes.depth + root + node)
        n_own = n_features
        if draws is not None:
            key, counts_ptr = tl.load(draws.feature_key + tree), draws.feature_counts + 4 * tree
            first_output = tl.load(draws.output + tree) - tree
            n_own, by_tree = tl.load(counts_ptr), tl.load(counts_ptr + 1)
            by_level, by_node = tl.load(counts_ptr + 2), tl.load(counts_ptr + 3)
        tree_key = random_bits(random_bits(key, tl.load(round_ptr)), first_output + tree)
        place, is_drawn = _draw(tree_key, 0, 0, feature, feature < n_own, n_own, by_tree)
        place, is_drawn = _draw(tree_key, 1, depth, place, is_drawn, by_tree, by_level)
        place, is_drawn = _draw(tree_key, 2, node, place, is_drawn, by_level, by_node)
        if draws is not None:
            is_drawn &= depth < tl.load(draws.max_depth + tree)
        if groups_ptr is not None:
            is_drawn &= _may_interact(nodes, root, node, groups_ptr, feature, n_groups, n_features)
        listed = tree.to(tl.int64) * list_length + index
        tl.store(
            allowed_ptr + listed * n_features + feature, is_drawn.to(tl.uint8), feature < n_features
        )


def choose_features(
    level: Level,
    nodes: Nodes,
    stream: RandomStream,
    first_output: int,
    counts: tuple[int, int, int],
    groups: torch.Tensor | None,
    allowed: torch.Tensor,
    *,
    max_open: int,
) -> None:
    """Decide which features each open node may split on; see `reference.choose_features`."""
    randomness = stream.key, stream.round_number, first_output, *counts, None
    _launch(level, nodes, randomness, groups, allowed, max_open)


def choose_run_features(
    level: Level,
    nodes: Nodes,
    draws: TreeDraws,
    round_number: torch.Tensor,
    groups: torch.Tensor | None,
    allowed: torch.Tensor,
    *,
    max_open: int,
) -> None:
    """`choose_features` for the trees of several runs in one launch; see the reference."""
    _launch(level, nodes, (0, round_number, 0, 0, 0, 0, draws), groups, allowed, max_open)


def _launch(
    level: Level,
    nodes: Nodes,
    randomness: tuple,
    groups: torch.Tensor | None,
    allowed: torch.Tensor,
    max_open: int,
) -> None:
    n_trees, list_length, n_features = allowed.shape

    def grid(tile: dict[str, int]) -> tuple[int, int, int]:
        return max_open, triton.cdiv(n_features, tile["BLOCK_FEATURES"]), n_trees

    _choose_features_kernel[grid](
        level, nodes, *randomness, groups, allowed, 0 if groups is None else len(groups),
        n_features, nodes.left.shape[1], list_length, size_class(n_trees * max_open * n_features),
    )  # fmt: skip
