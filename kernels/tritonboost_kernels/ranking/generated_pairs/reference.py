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
    """Fill `unweighted`, float32 (2, 1, rows), with each row's sums over its partners, in order.

    In a query of more than `MOST_PARTNERS` rows, a row meets every k-th row from a random start,
    with weight k. The sums are then unbiased, and time grows only linearly with the query.
    """
    sums = np.zeros((2, len(targets)), np.float32)
    with np.errstate(over="ignore"):
        for own, lead, sign, weight in _meet_partners(queries, margins, targets, stream):
            gradient, hessian = pair_derivatives(lead, sign, weight * np.abs(sign))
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
    """Add the pairs' weighted losses to the exact sum `buckets[0]`, and their weights to `[1]`."""
    sums = np.zeros((2, len(targets)))
    for own, lead, sign, weight in _meet_partners(queries, margins, targets, stream):
        sums[0, own] += np.where(sign > 0, pair_loss(lead) * weight, 0)
        sums[1, own] += np.where(sign > 0, weight, 0)
    for terms, own_buckets in zip(sums * group_weights[queries.ids], buckets, strict=True):
        add_terms(terms, own_buckets)


def _meet_partners(
    queries: Queries, margins: np.ndarray, targets: np.ndarray, stream: RandomStream
) -> Iterator[tuple[np.ndarray, ...]]:
    """Positions, and for the next partner of each: the lead, who should win, and the weight."""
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
