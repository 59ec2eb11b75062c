"""NumPy reference for the concordance index."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.records import Array


class Comparisons(NamedTuple):
    """A set's rows at *places* by falling time, and the *events*: rows that others outlast."""

    row: Array  # int32 (places,)
    weights: Array  # int64 (places,), with a sum under 2**52
    place: Array  # int32 (events,)
    n_later: Array  # int32 (events,), rising: so many of the first places outlast the event


def sum_concordance(pairs: Comparisons, scores: np.ndarray, sign: int, buckets: np.ndarray) -> None:
    """Add twice the weight of the concordant pairs to the exact sum in `buckets`, int64 (256,).

    A pair weighs the product of its rows' weights. It is concordant if the later row has the higher
    `sign * score`, and counts half if they are equal. `scores` is float32 (rows,).
    """
    ranks = np.unique(sign * scores[pairs.row], return_inverse=True)[1]
    totals = np.zeros(len(pairs.place), np.int64)
    for level in range(len(ranks).bit_length()):
        keys = np.arange(len(ranks)) >> level << 32 | ranks
        order, asking = np.argsort(keys), np.flatnonzero(pairs.n_later >> level & 1)
        running = np.append(0, np.cumsum(pairs.weights[order]))
        run = (pairs.n_later[asking].astype(np.int64) >> level) - 1
        own = run << 32 | ranks[pairs.place[asking]]
        for side in "left", "right":
            found = np.searchsorted(keys[order], own, side)
            totals[asking] += running[run + 1 << level] - running[found]
    add_terms(totals.astype(np.float64) * pairs.weights[pairs.place], buckets)
