"""NumPy reference for column sampling by weight."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import log64
from tritonboost_kernels.common.hashing.reference import random_bits, round_key
from tritonboost_kernels.records import Level, Nodes, RandomStream

TIME_BITS = 23  # of a positive float64: its exponent and the first 12 digits


def draw_weighted_features(
    level: Level,
    nodes: Nodes,
    stream: RandomStream,
    first_output: int,
    counts: tuple[int, int, int],
    mean_times: np.ndarray,
    allowed: np.ndarray,
    *,
    max_open: int,
) -> None:
    """Forbid each open node the features that it does not draw, without replacement and by weight.

    Every feature arrives after an exponential time, and the earliest are drawn (Efraimidis and
    Spirakis). The other arguments are those of `choose_features`.

    - `mean_times`: float64 (features,), the inverse of each feature's weight.
    - `allowed`: uint8 (trees, open nodes, features), set to 0 where the feature is not drawn.
    """
    n_features = allowed.shape[2]
    feature = np.arange(n_features)
    for tree, size in enumerate(level.size):
        node = level.node[tree, :size, None]
        tree_key = random_bits(round_key(stream), first_output + tree)
        is_drawn = np.ones((size, n_features), bool)
        for stage, index in enumerate([0, nodes.depth[tree, node], node]):
            bits = random_bits(random_bits(random_bits(tree_key, stage), index), feature)
            time = -log64((bits + 0.5) * 2.0**-32) * mean_times
            arrival = (time.view(np.int64) >> 63 - TIME_BITS) * n_features + feature  # no ties
            arrival = np.where(is_drawn, arrival, np.iinfo(np.int64).max)
            is_drawn &= arrival <= np.sort(arrival)[:, counts[stage] - 1, None]
        allowed[tree, :size] &= is_drawn
