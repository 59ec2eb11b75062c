import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.records import N_BUCKETS
from tritonboost_kernels.survival.concordance.reference import Comparisons


@cases(
    Case(rows=2),
    Case(rows=257, skew=0.3, sign=-1),
    large=[Case(rows=300_001, skew=0.1)],
    bytes_moved=whole("pairs", "scores"),
    axes=("rows", "skew"),
)
def sum_concordance(size: Size, sign: int = 1) -> Call:
    """Every other place is an event. The share `skew` of the rows has one score."""
    rng, n_rows = size.rng(), max(size.rows, 2)
    places = np.arange(n_rows - 1, 0, -2, dtype=np.int32)[::-1].copy()
    rows, weights = rng.permutation(n_rows).astype(np.int32), rng.integers(1, 2**20, n_rows)
    scores = np.sort(rng.normal(size=n_rows).astype(np.float32))
    scores[: int(size.skew * n_rows)] = 0
    scores[rows[0]] = 9 * sign  # so that some pair is concordant
    pairs = Comparisons(rows, weights, places, places.copy())
    return Call(pairs, scores, sign, np.zeros(N_BUCKETS, np.int64))
