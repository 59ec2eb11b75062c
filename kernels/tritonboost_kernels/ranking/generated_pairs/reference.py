"""NumPy reference for PairLogit over all pairs of a query's rows that differ in target."""

from collections.abc import Iterator

import numpy as np

from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.common.hashing.reference import random_bits, round_key
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.pairs.reference import pair_derivatives, pair_loss
from tritonboost_kernels.records import RandomStream

MOST_PARTNERS = 1024
_ROWS_AT_ONCE = 1 << 15  # keeps the temporaries in the processor's cache


def derive_generated_pairs(
    queries: Queries,
    margins: np.ndarray,
    targets: np.ndarray,
    stream: RandomStream,
    unweighted: np.ndarray,
) -> None:
    """Sum PairLogit's gradient and hessian over each row's partners.

    A row's *partners* are the rows of its query with another target, and are summed in order. In a
    query of more than `MOST_PARTNERS` rows, a row meets every k-th row from a random start, with
    weight k. The sums are then unbiased, and time grows only linearly with the query.

    - `margins`, `targets`: float32 (1, rows) and (rows,).
    - `stream`: draws the random starts.
    - `unweighted`: float32 (2, 1, rows), filled with gradients, then hessians, before any row
      weights. A row with no partner gets zeros.
    """
    sums = np.zeros((2, len(targets)), np.float32)
    with np.errstate(over="ignore"):
        for own, margin_diff, sign, weight in _meet_partners(queries, margins, targets, stream):
            gradient, hessian = pair_derivatives(margin_diff, sign, weight * np.abs(sign))
            sums[0, own] += gradient
            sums[1, own] += hessian
    unweighted[:, 0, rows_at(queries)] = sums


def sum_generated_pair_loss(
    queries: Queries,
    margins: np.ndarray,
    targets: np.ndarray,
    stream: RandomStream,
    group_weights: np.ndarray,
    buckets: np.ndarray,
) -> None:
    """Add all pairs' weighted losses and weights to two exact sums.

    A pair counts once, at the row with the higher target.

    - `queries`, `margins`, `targets`, `stream`: as for `derive_generated_pairs`.
    - `group_weights`: floats (groups,), which multiply the weights of each query's pairs.
    - `buckets`: int64 (2, 256), the losses, then the weights. See `common.exact_sum`.
    """
    sums = np.zeros((2, len(targets)))
    for own, margin_diff, sign, weight in _meet_partners(queries, margins, targets, stream):
        sums[0, own] += np.where(sign > 0, pair_loss(margin_diff) * weight, 0)
        sums[1, own] += np.where(sign > 0, weight, 0)
    for terms, own_buckets in zip(sums * group_weights[queries.ids], buckets, strict=True):
        add_terms(terms, own_buckets)


def _meet_partners(
    queries: Queries, margins: np.ndarray, targets: np.ndarray, stream: RandomStream
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield positions, and for each one's next partner: margin difference, sign and weight."""
    margin, target = margins[0, rows_at(queries)], targets[rows_at(queries)]
    for places, batch in queries.groups.batches(_ROWS_AT_ONCE):
        own = np.arange(places.start, places.stop)
        first = np.repeat(batch.offsets - queries.groups.bias, batch.sizes)
        size = np.repeat(batch.sizes, batch.sizes)
        stride = -(-size // MOST_PARTNERS)
        partner = first + random_bits(round_key(stream), queries.groups.bias + own) % stride
        stop = first + size
        while len(own):
            sign = np.sign(target[own] - target[partner])
            yield own, margin[own] - margin[partner], sign, stride.astype(np.float32)
            partner += stride
            if not (goes_on := partner < stop).all():
                own, partner, stride, stop = (
                    each[goes_on] for each in (own, partner, stride, stop)
                )
