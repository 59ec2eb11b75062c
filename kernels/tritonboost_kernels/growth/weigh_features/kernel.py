"""Triton code for column sampling by weight."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import log64
from tritonboost_kernels.common.hashing.kernel import random_bits
from tritonboost_kernels.growth.weigh_features.reference import TIME_BITS
from tritonboost_kernels.records import Level, Nodes, RandomStream
from tritonboost_kernels.tuning import config, size_class, tuned

_TIME_SHIFT = tl.constexpr(63 - TIME_BITS)


@triton.jit
def _arrives_in_time(keys, deadlines, feature, mean_times_ptr, n_features):
    """Whether each feature meets the deadlines of all stages. They and `keys` are (stages, 1)."""
    inside = feature < n_features
    uniform = (random_bits(keys, feature[None, :]).to(tl.float64) + 0.5) * 2.0**-32
    time = -log64(uniform) * tl.load(mean_times_ptr + feature, inside, 1.0)[None, :]
    arrival = (time.to(tl.int64, bitcast=True) >> _TIME_SHIFT) * n_features + feature[None, :]
    return inside & (tl.min((arrival <= deadlines).to(tl.int32), 0) > 0)


@tuned([config(4, BLOCK_FEATURES=64)])
def _draw_weighted_features_kernel(
    level, nodes, key, round_ptr, first_output, by_tree, by_level, by_node, mean_times_ptr,
    allowed_ptr, n_features, n_bits, capacity, list_length, size_class,
    BLOCK_FEATURES: tl.constexpr,
):  # fmt: skip
    """One program owns an open node.

    In place of a sort, it finds each stage's deadline bit by bit: the earliest that enough features
    meet. Their times are hashed anew in every pass, so the program needs no memory.
    """
    index, tree = tl.program_id(0), tl.program_id(1)
    root = tree.to(tl.int64) * capacity
    if index < tl.load(level.size + tree):
        node = tl.load(level.node + root + index)
        depth = tl.load(nodes.depth + root + node)
        tree_key = random_bits(random_bits(key, tl.load(round_ptr)), first_output + tree)
        stages = tl.arange(0, 4)[:, None]  # the fourth only pads
        drawer = tl.where(stages == 0, 0, tl.where(stages == 1, depth, node))
        keys = random_bits(random_bits(tree_key, stages), drawer)
        one = tl.full([4, 1], 1, tl.int64)
        deadlines, n_left = (one << n_bits) - 1, n_features
        for stage in range(3):
            count = tl.where(stage == 0, by_tree, tl.where(stage == 1, by_level, by_node))
            for bit in range(0, tl.where(count < n_left, n_bits, 0)):
                earlier = deadlines - tl.where(stages == stage, one << (n_bits - 1 - bit), 0)
                n_met = 0
                for first in range(0, n_features, BLOCK_FEATURES):
                    feature = first + tl.arange(0, BLOCK_FEATURES)
                    meets = _arrives_in_time(keys, earlier, feature, mean_times_ptr, n_features)
                    n_met += tl.sum(meets.to(tl.int32))
                deadlines = tl.where(n_met >= count, earlier, deadlines)
            n_left = count
        own_ptr = allowed_ptr + (tree.to(tl.int64) * list_length + index) * n_features
        for first in range(0, n_features, BLOCK_FEATURES):
            feature = first + tl.arange(0, BLOCK_FEATURES)
            meets = _arrives_in_time(keys, deadlines, feature, mean_times_ptr, n_features)
            tl.store(own_ptr + feature, 0, (feature < n_features) & ~meets)


def draw_weighted_features(
    level: Level,
    nodes: Nodes,
    stream: RandomStream,
    first_output: int,
    counts: tuple[int, int, int],
    mean_times: torch.Tensor,
    allowed: torch.Tensor,
    *,
    max_open: int,
) -> None:
    """Forbid each open node the features that it does not draw by weight; see the reference."""
    n_trees, list_length, n_features = allowed.shape
    _draw_weighted_features_kernel[max_open, n_trees](
        level, nodes, stream.key, stream.round_number, first_output, *counts, mean_times, allowed,
        n_features, TIME_BITS + n_features.bit_length(), nodes.left.shape[1], list_length,
        size_class(n_trees * max_open * n_features),
    )  # fmt: skip
