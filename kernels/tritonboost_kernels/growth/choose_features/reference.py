"""NumPy reference for column sampling and interaction constraints."""

import numpy as np

from tritonboost_kernels.common.hashing.reference import random_bits, round_key, shuffle
from tritonboost_kernels.common.routing.reference import decode_split
from tritonboost_kernels.records import Level, Nodes, RandomStream, TreeDraws


def choose_features(
    level: Level,
    nodes: Nodes,
    stream: RandomStream,
    first_output: int,
    counts: tuple[int, int, int],
    groups: np.ndarray | None,
    allowed: np.ndarray,
    *,
    max_open: int,
) -> None:
    """Decide which features each open node may split on.

    - `level`, `nodes`: the open nodes, at most `max_open` in each tree, and their ancestors.
    - `stream`, `first_output`: the random stream, and the first tree's output, which keys its
      draws.
    - `counts`: how many features a tree draws, how many of those each level, and how many of those
      each node: XGBoost's three `colsample` parameters.
    - `groups`: uint8 (groups, features), the interaction constraints, or None. The root may use any
      feature. Another node may use its ancestors' features, and each group that holds them all.
    - `allowed`: uint8 (trees, open nodes, features), filled with 1 where the node may.
    """
    n_features = allowed.shape[2]
    for tree, size in enumerate(level.size):
        node = level.node[tree, :size, None]
        tree_key = random_bits(round_key(stream), first_output + tree)
        place, length = np.tile(np.arange(n_features), (size, 1)), n_features
        is_drawn = np.ones(place.shape, bool)
        for stage, index in enumerate([0, nodes.depth[tree, node], node]):
            if counts[stage] < length:
                place = shuffle(random_bits(random_bits(tree_key, stage), index), place, length)
                length = counts[stage]
                is_drawn &= place < length
        if groups is not None:
            for index, own in enumerate(node[:, 0]):
                is_drawn[index] &= _may_interact(nodes, tree, own, groups)
        allowed[tree, :size] = is_drawn


def choose_run_features(
    level: Level,
    nodes: Nodes,
    draws: TreeDraws,
    round_number: np.ndarray,
    groups: np.ndarray | None,
    allowed: np.ndarray,
    *,
    max_open: int,
) -> None:
    """`choose_features` for the trees of several runs, each with its own `draws`.

    Features past a run's own are never allowed, and neither is any at the run's `max_depth`, which
    is how its trees stop while deeper ones go on. `round_number` is that of a `RandomStream`.
    """
    for tree, size in enumerate(level.size):
        own, (n_features, *counts) = slice(tree, tree + 1), draws.feature_counts[tree].tolist()
        allowed[tree, :size] = 0
        choose_features(
            Level(*(each[own] for each in level)), Nodes(*(each[own] for each in nodes)),
            RandomStream(draws.feature_key[tree], round_number), draws.output[tree], tuple(counts),
            None if groups is None else groups[:, :n_features], allowed[own, :, :n_features],
            max_open=max_open,
        )  # fmt: skip
        allowed[tree, :size][
            nodes.depth[tree, level.node[tree, :size]] >= draws.max_depth[tree]
        ] = 0


def _may_interact(nodes: Nodes, tree: int, node: int, groups: np.ndarray) -> np.ndarray:
    is_used = np.zeros(groups.shape[1], bool)
    if node == 0:
        return ~is_used
    while node > 0:
        node = nodes.parent[tree, node]
        is_used[decode_split(nodes.split[tree, node])[0]] = True
    return is_used | groups[groups[:, is_used].all(axis=1)].any(axis=0)
