"""NumPy reference for YetiRank's pairs of neighbours in a noisy ranking."""

import numpy as np

from tritonboost_kernels.ranking.groups import Queries, ranks_within, rows_at
from tritonboost_kernels.ranking.pairs.reference import pair_derivatives


def add_neighbour_pairs(
    queries: Queries,
    margins: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    rank_weights: np.ndarray,
    unweighted: np.ndarray,
) -> None:
    """Add the gradients of the pairs of neighbours in one ranking.

    Each row adds its pair with the one above, then with the one below. The pair of ranks k and k +
    1 weighs `rank_weights[k]` times the difference of their targets.

    - `margins`, `targets`: float32 (1, rows) and (rows,).
    - `order`: int64 (rows,), from `sort_queries` with noise.
    - `rank_weights`: float32, by rank. Pairs past its end weigh nothing.
    - `unweighted`: float32 (2, 1, rows), gradients, then hessians, before any row weights. It is
      added to, so that several rankings can be summed.
    """
    rows, rank = rows_at(queries, order), ranks_within(queries.groups)
    below = np.flatnonzero((rank > 0) & (rank <= len(rank_weights)))
    for own, other in (rows[below], rows[below - 1]), (rows[below - 1], rows[below]):
        with np.errstate(over="ignore", invalid="ignore"):
            target_diff, margin_diff = (
                targets[own] - targets[other],
                margins[0, own] - margins[0, other],
            )
            weight = rank_weights[rank[below] - 1] * np.abs(target_diff)
            unweighted[:, 0, own] += pair_derivatives(margin_diff, np.sign(target_diff), weight)
