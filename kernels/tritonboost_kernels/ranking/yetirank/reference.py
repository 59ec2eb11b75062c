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
    """Add to `unweighted`, float32 (2, 1, rows), each row's pair with the one above, then below.

    `order` is from `sort_queries`. The pair of ranks k and k + 1 weighs `rank_weights[k]` times the
    difference of their targets, and nothing past the end of `rank_weights`.
    """
    rows, rank = rows_at(queries, order), ranks_within(queries.groups)
    below = np.flatnonzero((rank > 0) & (rank <= len(rank_weights)))
    for own, other in (rows[below], rows[below - 1]), (rows[below - 1], rows[below]):
        with np.errstate(over="ignore", invalid="ignore"):
            advantage, lead = targets[own] - targets[other], margins[0, own] - margins[0, other]
            weight = rank_weights[rank[below] - 1] * np.abs(advantage)
            unweighted[:, 0, own] += pair_derivatives(lead, np.sign(advantage), weight)
