"""Numba code for column sampling and interaction constraints."""

import numpy as np
from numba import int32

from tritonboost_kernels.common.hashing.compiled import random_bits
from tritonboost_kernels.common.hashing.reference import SHUFFLE_ROUNDS
from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
from tritonboost_kernels.records import Level, Nodes, RandomStream

_NO_GROUPS = np.zeros((0, 0), np.uint8)


@internal
def _draw(key, before, length, count, places):
    """Shuffle the places below `length`, as `hashing.reference.shuffle` does, to keep `count`."""
    for feature in range(len(places)):
        places[feature] = before[feature]
    for index in range(SHUFFLE_ROUNDS if count < length else 0):
        pairing = random_bits(key, index)
        total = int32(pairing % length)
        for feature in range(len(places)):
            place = places[feature]
            partner = int32(total - place + (length if place > total else 0))
            swaps = (place < length) & (random_bits(pairing, max(place, partner)) >> 31 != 0)
            places[feature] = partner if swaps else place


@internal
def _keep_interacting(parents, splits, node, groups, allowed):
    may = zeros(len(allowed), np.uint8)
    holds_all = np.ones(len(groups), np.uint8)
    while node > 0:
        node = parents[node]
        may[splits[node] >> 9] = 1
        for group in range(len(groups)):
            holds_all[group] &= groups[group, splits[node] >> 9]
    for group in range(len(groups)):
        for feature in range(len(may) if holds_all[group] else 0):
            may[feature] |= groups[group, feature]
    for feature in range(len(may)):
        allowed[feature] &= may[feature]


@compiled
def _choose_features(
    level, parents, depths, splits, key, round_number, first_output, counts, groups, allowed
):
    n_features = allowed.shape[2]
    places = empty((4, n_features), np.int32)  # at first, and after each of the three draws
    for feature in range(n_features):
        places[0, feature] = feature
    for tree in range(len(level.size)):
        tree_key, depth = random_bits(random_bits(key, round_number[0]), first_output + tree), -1
        for index in range(level.size[tree]):
            node = level.node[tree, index]
            # Only the draws that differ from the last node's are repeated.
            for stage in range(0 if index == 0 else 1 if depths[tree, node] != depth else 2, 3):
                subject = 0 if stage == 0 else depths[tree, node] if stage == 1 else node
                own_key = random_bits(random_bits(tree_key, stage), subject)
                length = counts[stage - 1] if stage else n_features
                _draw(own_key, places[stage], length, counts[stage], places[stage + 1])
            depth = depths[tree, node]
            for feature in range(n_features):
                allowed[tree, index, feature] = places[3, feature] < counts[2]
            if len(groups) and node:
                _keep_interacting(parents[tree], splits[tree], node, groups, allowed[tree, index])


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
    """Decide which features each open node may split on; see the reference."""
    _choose_features(
        level, nodes.parent, nodes.depth, nodes.split, stream.key, stream.round_number,
        first_output, counts, _NO_GROUPS if groups is None else groups, allowed,
    )  # fmt: skip
