"""NumPy reference for ranking the rows of each query by score."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import log64
from tritonboost_kernels.common.hashing.reference import random_bits, round_key
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.records import RandomStream


def sort_queries(
    queries: Queries, scores: np.ndarray, noise: RandomStream | None, repeat: int, order: np.ndarray
) -> None:
    """Sort each query's positions by falling score. Ties keep their order.

    - `scores`: float32 (rows,), in the rows' order.
    - `noise`: None, or the stream from which logistic noise is added to the scores, for YetiRank.
    - `repeat`: each value draws other noise.
    - `order`: int64 (rows,), filled. Each group's range gets its positions, best first.
    """
    score = scores[rows_at(queries)]
    if noise is not None:
        key = random_bits(round_key(noise), repeat)
        odds = random_bits(key, queries.groups.bias + np.arange(len(score))) + 0.5
        score = score + log64(odds / (2**32 - odds)).astype(np.float32)
    bits = (score + 0).view(np.int32)  # -0 ties with 0
    rising = bits ^ (bits >> 31 & 0x7FFFFFFF)
    order[:] = np.argsort((queries.ids.astype(np.int64) << 32) - rising, kind="stable")
