"""NumPy reference for PairLogit over a list of weighted pairs."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import power_of_two
from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.pairs.reference import pair_derivatives, pair_loss


def derive_given_pairs(
    queries: Queries, margins: np.ndarray, exponent: int, unweighted: np.ndarray
) -> None:
    """Sum PairLogit's gradient and hessian over each row's given pairs.

    - `queries`: its groups must have `pairs` and `pair_weights`.
    - `margins`: float32 (1, rows).
    - `exponent`: terms are summed as integers, times `2**exponent`. At that scale the weights of a
      row's pairs must fit an int64.
    - `unweighted`: float32 (2, 1, rows), filled with gradients, then hessians, before any row
      weights. A row in no pair gets zeros.
    """
    winner, loser, weight = _list_pairs(queries)
    scale, sums = power_of_two(np.array(exponent)), np.zeros((2, margins.shape[1]), np.int64)
    with np.errstate(over="ignore"):
        terms = pair_derivatives(margins[0, winner] - margins[0, loser], np.float32(1), weight)
    gradient, hessian = ((each * scale).astype(np.int64) for each in terms)
    for rows, sign in (winner, 1), (loser, -1):
        np.add.at(sums[0], rows, sign * gradient)
        np.add.at(sums[1], rows, hessian)
    unweighted[:, 0] = sums / scale


def sum_given_pair_loss(queries: Queries, margins: np.ndarray, buckets: np.ndarray) -> None:
    """Add the given pairs' weighted losses and weights to two exact sums.

    `queries` and `margins` are as for `derive_given_pairs`. `buckets` is int64 (2, 256): the
    losses, then the weights. See `common.exact_sum`.
    """
    winner, loser, weight = _list_pairs(queries)
    add_terms(pair_loss(margins[0, winner] - margins[0, loser]) * weight, buckets[0])
    add_terms(weight.astype(np.float64), buckets[1])


def _list_pairs(queries: Queries) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    groups = queries.groups
    assert groups.pairs is not None and groups.pair_weights is not None
    winner, loser = rows_at(queries, groups.pairs.T - groups.bias)
    return winner, loser, groups.pair_weights
