import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.records import N_BUCKETS
from tritonboost_kernels.survival.cox.reference import RiskSets, list_risk_sets

_CASES = Case(rows=1), Case(rows=2100, skew=0.3, weighted=True, spread=100)
_LARGE = [Case(rows=2_200_000, weighted=True)]  # its blocks' totals fill several blocks
_AXES = "rows", "skew"


def _make(size: Size, weighted: bool, spread: float) -> tuple[RiskSets, np.ndarray]:
    """Two thirds of the rows are events. The share `skew` has one time."""
    rng = size.rng()
    times, is_event = rng.integers(0, size.rows, size.rows), np.arange(size.rows) % 3 < 2
    times[: int(size.skew * size.rows)] = size.rows // 2
    weights = rng.uniform(0.1, 3, size.rows).astype(np.float32) if weighted else None
    sets = list_risk_sets(np.argsort(times, kind="stable"), times, is_event, weights)
    return sets, rng.normal(0, spread, size.rows).astype(np.float32)


@cases(*_CASES, large=_LARGE, bytes_moved=whole("sets", "margins", "derivatives"), axes=_AXES)
def derive_cox(size: Size, weighted: bool = False, spread: float = 1) -> Call:
    return Call(*_make(size, weighted, spread), np.ones((2, size.rows), np.float32))


@cases(
    Case(rows=2),
    _CASES[1],
    large=_LARGE,
    bytes_moved=whole("sets.row", "sets.place", "sets.last_at_risk", "margins"),
    axes=_AXES,
)
def sum_cox_losses(size: Size, weighted: bool = False, spread: float = 1) -> Call:
    return Call(*_make(size, weighted, spread), np.ones(N_BUCKETS, np.int64))
