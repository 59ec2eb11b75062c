"""Numba code for YetiRank's pairs of neighbours in a noisy ranking."""

import numpy as np

from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.pairs.compiled import pair_derivatives, sign_of
from tritonboost_kernels.ranking.sharing import bounds_of, queries_of


@threaded
def _add_neighbour_pairs(task, n_tasks, ids, bounds, ranked_rows, margins, targets, weights, out):
    # A loop that neither gathers nor scatters runs on vectors, so there are three.
    ranked = np.empty((2, len(weights) + 1), np.float32)
    lower, upper = np.empty((2, len(weights)), np.float32), np.empty((2, len(weights)), np.float32)
    for query in range(*queries_of(task, n_tasks, ids)):
        rows = ranked_rows[bounds[query] : bounds[query + 1]]
        n_pairs = min(len(rows) - 1, len(weights))
        for rank in range(n_pairs + 1):
            ranked[0, rank], ranked[1, rank] = margins[rows[rank]], targets[rows[rank]]
        for rank in range(n_pairs):
            lead, gap = ranked[0, rank + 1] - ranked[0, rank], ranked[1, rank + 1] - ranked[1, rank]
            weight = weights[rank] * abs(gap)
            lower[0, rank], lower[1, rank] = pair_derivatives(lead, sign_of(gap), weight)
            upper[0, rank], upper[1, rank] = pair_derivatives(-lead, sign_of(-gap), weight)
        for rank in range(n_pairs):
            for part in range(2):
                out[part, 0, rows[rank]] += upper[part, rank]
                out[part, 0, rows[rank + 1]] += lower[part, rank]


def add_neighbour_pairs(
    queries: Queries,
    margins: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    rank_weights: np.ndarray,
    unweighted: np.ndarray,
) -> None:
    """Add the gradients of the pairs of neighbours in one ranking; see the reference."""
    _add_neighbour_pairs(
        plan_tasks(len(order), 2048), queries.ids, bounds_of(queries),
        np.asarray(rows_at(queries, order), np.uint64), margins[0], targets, rank_weights,
        unweighted,
    )  # fmt: skip
