"""NumPy reference for LambdaMART's gradients for NDCG."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.elementary.reference import LOG2_E, log64
from tritonboost_kernels.common.fixed_point.reference import scale_for
from tritonboost_kernels.ranking.groups import Queries, ranks_within, rows_at
from tritonboost_kernels.ranking.pairs.reference import pair_derivatives
from tritonboost_kernels.ranking.spans import Division
from tritonboost_kernels.records import Array

TOP_RANKS = 32  # one row of each pair is among these
LEAST_GAP = 0.01  # so a pair weighs at most 100
SUM_BITS = 50  # over the query's size: room for 32 such pairs a row


class NdcgTerms(NamedTuple):
    """The parts of NDCG that LambdaMART needs, which stay the same from round to round."""

    gains: Array  # float32 (rows,)
    discounts: Array  # float32, by rank
    inverse_ideals: Array  # float32 (groups,): 1 over the best DCG of the top ranks, or 0
    division: Division


def derive_lambdamart(
    lambdas: NdcgTerms,
    queries: Queries,
    margins: np.ndarray,
    order: np.ndarray,
    unweighted: np.ndarray,
) -> None:
    """Compute LambdaMART's gradients and hessians, as XGBoost does.

    Each of a query's `TOP_RANKS` best rows is paired with every row below it that has another gain.
    A pair weighs the change in NDCG that swapping it would make, divided by the gap between its
    margins unless all the query's margins are equal.

    - `margins`: float32 (1, rows).
    - `order`: int64 (rows,), from `sort_queries` on those margins.
    - `unweighted`: float32 (2, 1, rows), filled with gradients, then hessians, before any row
      weights. A query whose gains are all equal gets zeros.
    """
    groups, group, rows = queries.groups, queries.ids, rows_at(queries, order)
    margin, gain, rank = margins[0, rows], lambdas.gains[rows], ranks_within(groups)
    starts = groups.offsets - groups.bias
    margins_differ = margin[starts] != margin[starts + groups.sizes - 1]
    scales = scale_for(groups.sizes.astype(np.float32).view(np.int32), SUM_BITS)
    sums, totals = np.zeros((2, len(rows)), np.int64), np.zeros(len(starts), np.int64)

    for top in range(TOP_RANKS):
        own = np.flatnonzero(rank > top)
        own = own[gain[own] != gain[starts[group[own]] + top]]
        query = group[own]
        other = starts[query] + top
        with np.errstate(over="ignore"):
            margin_diff, gain_diff = margin[own] - margin[other], gain[own] - gain[other]
        discount_diff = lambdas.discounts[top : top + 1] - lambdas.discounts[rank[own]]
        weight = np.abs(gain_diff) * lambdas.inverse_ideals[query] * discount_diff
        weight /= np.where(margins_differ[query], np.abs(margin_diff) + LEAST_GAP, 1)
        terms = pair_derivatives(margin_diff, np.sign(gain_diff), weight)
        gradient, hessian = ((each * scales[query]).astype(np.int64) for each in terms)
        sums[0, own] += gradient
        sums[1, own] += hessian
        np.add.at(sums[0], other, -gradient)
        np.add.at(sums[1], other, hessian)
        np.add.at(totals, query, np.abs(gradient))

    # A query's pull grows only with the logarithm of its pairs' total.
    total = 2 * (totals / scales)
    with np.errstate(invalid="ignore"):
        factor = (np.where(total > 0, log64(1 + total) * LOG2_E / total, 1) / scales)[group]
    unweighted[0, 0, rows], unweighted[1, 0, rows] = sums[0] * factor, 2 * (sums[1] * factor)
