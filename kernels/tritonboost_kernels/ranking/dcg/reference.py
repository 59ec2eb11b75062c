"""NumPy reference for the gains of rows, and the best DCG of queries."""

import numpy as np

from tritonboost_kernels.common.elementary.reference import LOG2_E, exp64
from tritonboost_kernels.ranking.groups import Groups, Queries, ranks_within, rows_at

TOP_GRADE = 31


def compute_gains(grades: np.ndarray, gains: np.ndarray) -> None:
    """Fill `gains` with `2**grades - 1`. Both are float32 (rows,); grades are 0 to `TOP_GRADE`."""
    whole = grades.astype(np.int32)
    gains[:] = ((1 << np.arange(TOP_GRADE + 1)) - 1).astype(np.float32)[whole]
    between = np.flatnonzero(whole != grades)
    gains[between] = exp64(grades[between].astype(np.float64) / LOG2_E) - 1


def sum_ideal_dcg(
    queries: Queries,
    order: np.ndarray,
    gains: np.ndarray,
    discounts: np.ndarray,
    ideals: np.ndarray,
) -> None:
    """Sum each query's DCG in its best order, from the first rank on.

    - `order`: int64 (rows,), each query's positions by rising gain.
    - `gains`: float32 (rows,), in the rows' order.
    - `discounts`: float64, one for each rank that counts.
    - `ideals`: float64 (groups,), filled.
    """
    groups = queries.groups
    tops = Groups.of_sizes(np.minimum(groups.sizes, len(discounts)))
    group, rank = np.repeat(np.arange(len(tops.sizes)), tops.sizes), ranks_within(tops)
    last = groups.offsets - groups.bias + groups.sizes - 1
    rows = rows_at(queries, order[last[group] - rank])
    ideals[:] = np.bincount(group, gains[rows] * discounts[rank])
