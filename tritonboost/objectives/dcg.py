"""The constant parts of discounted cumulative gain, with the same bits on every machine."""

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost_kernels.common.elementary.reference import LOG2_E, log64
from tritonboost_kernels.ranking.dcg.reference import TOP_GRADE
from tritonboost_kernels.ranking.groups import Queries
from tritonboost_kernels.records import Array

_TINY_GRADE = 1e-9  # below it 2**y - 1 is a line, and the subtraction would lose its digits


def dcg_gains(targets: Array, highest: float, backend: Backend) -> Array:
    """Each row's gain: 2**y - 1 for grades, but y itself for amounts such as clicks.

    The `highest` target of the set decides which they are. Both arrays are float32 (rows,), on the
    device.
    """
    if not _TINY_GRADE < highest <= TOP_GRADE:
        return targets
    backend.ops.compute_gains(targets, gains := backend.zeros(len(targets), np.float32))
    return gains


def dcg_discounts(n_ranks: int) -> np.ndarray:
    """The discounts 1 / log2(rank + 1) for ranks 1 to `n_ranks`, as float64."""
    return 1 / (log64(np.arange(n_ranks) + 2.0) * LOG2_E)


def order_worst_first(queries: Queries, targets: Array, backend: Backend) -> Array:
    """Each query's positions by rising target: int64 (rows,), on the device like the arguments."""
    order = backend.zeros(len(targets), np.int64)
    backend.ops.sort_queries(queries, -targets, None, 0, order)
    return order


def ideal_dcg(
    queries: Queries, order: Array, gains: Array, discounts: np.ndarray, backend: Backend
) -> np.ndarray:
    """Each query's DCG in its best order, over as many ranks as there are discounts.

    `order` is from `order_worst_first`. The result is float64 (groups,), on the host.
    """
    ideals = backend.zeros(len(queries.groups.sizes), np.float64)
    backend.ops.sum_ideal_dcg(queries, order, gains, backend.upload(discounts), ideals)
    return to_host(ideals)
