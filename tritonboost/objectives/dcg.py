"""The constant parts of discounted cumulative gain, with the same bits on every machine."""

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.metadata import Metadata
from tritonboost_kernels.common.elementary.reference import LOG2_E, exp64, log64
from tritonboost_kernels.ranking.groups import Groups, ranks_within, rows_at

_TOP_GRADE = 31
_TINY_GRADE = 1e-9  # below it 2**y - 1 is a line, and the subtraction would lose its digits


def dcg_gains(targets: np.ndarray, highest: float) -> np.ndarray:
    """Each row's float32 gain: 2**y - 1 for grades, but y itself for amounts such as clicks.

    The `highest` target of the set decides which they are.
    """
    if not _TINY_GRADE < highest <= _TOP_GRADE:
        return targets.astype(np.float32)
    whole = targets.astype(np.int32)
    gains = ((1 << np.arange(_TOP_GRADE + 1)) - 1).astype(np.float32)[whole]
    between = np.flatnonzero(whole != targets)
    gains[between] = exp64(targets[between].astype(np.float64) / LOG2_E) - 1
    return gains


def dcg_discounts(n_ranks: int) -> np.ndarray:
    """The discounts 1 / log2(rank + 1) for ranks 1 to `n_ranks`, as float64."""
    return 1 / (log64(np.arange(n_ranks) + 2.0) * LOG2_E)


def rows_worst_first(data: Metadata, backend: Backend) -> np.ndarray:
    """The numbers of all rows, query by query, and within each by rising target."""
    order = backend.zeros(data.n_rows, np.int64)
    queries = data.ranked.place(backend)
    backend.ops.sort_queries(queries, backend.upload(-data.targets[0]), None, 0, order)
    return rows_at(data.ranked.queries, to_host(order))


def ideal_dcg(groups: Groups, rising_gains: np.ndarray, discounts: np.ndarray) -> np.ndarray:
    """Each group's DCG in its best order, over as many ranks as there are discounts.

    `rising_gains` has the rows' gains in the order of `rows_worst_first`.
    """
    tops = Groups.of_sizes(np.minimum(groups.sizes, len(discounts)))
    group, rank = np.repeat(np.arange(len(tops.sizes)), tops.sizes), ranks_within(tops)
    last = groups.offsets - groups.bias + groups.sizes - 1
    return np.bincount(group, rising_gains[last[group] - rank] * discounts[rank])
