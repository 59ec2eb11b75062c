from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.records import N_BUCKETS
from tritonboost_kernels.survival.aft.reference import Bounds, make_settings

_CASES = (
    Case(rows=513, spread=20, as_xgboost=True),
    Case(rows=300, spread=20, intervals=True),
    Case(rows=300, spread=300, intervals=True, distribution="logistic"),
    Case(rows=300, spread=8, intervals=True, distribution="extreme"),
)


def _make(
    size: Size, distribution: str | None = "normal", spread: float = 1, intervals: bool = False,
    as_xgboost: bool = False,
) -> tuple[Any, ...]:  # fmt: skip
    """Rows are exact or right-censored. With `intervals` they are of all kinds, and weighted."""
    rng = size.rng()
    lower, kind = rng.normal(size=size.rows), rng.integers(0, 4 if intervals else 2, size.rows)
    upper = np.choose(kind, [lower, np.inf, lower, lower + rng.random(size.rows) ** 4])
    bounds = Bounds(
        np.where(kind == 2, -np.inf, lower), upper if intervals else None, np.uint8(kind == 0)
    )
    weights = rng.uniform(0.1, 3, size.rows).astype(np.float32) if intervals else None
    settings = make_settings(distribution or "normal", 0.8, as_xgboost)
    return distribution, settings, np.float32(rng.normal(0, spread, size.rows)), bounds, weights


@cases(Case(rows=1025), bytes_moved=whole("times", "logs"), axes=("rows",))
def take_logs(size: Size) -> Call:
    times = np.exp(size.rng().normal(0, 9, size.rows)).astype(np.float32)
    times[1::9], times[2::9] = 0, np.inf
    return Call(times, np.ones(size.rows))


@cases(*_CASES, bytes_moved=whole("margins", "bounds", "derivatives"), axes=("rows",))
def derive_aft(size: Size, **options: Any) -> Call:
    return Call(*_make(size, **options), np.ones((2, size.rows), np.float32), np.ones(2, np.int32))


@cases(
    *_CASES[::3],
    Case(rows=9, distribution=None),
    Case(rows=99, distribution=None, intervals=True),
    bytes_moved=whole("margins", "bounds"),
    axes=("rows",),
)
def sum_aft_losses(size: Size, **options: Any) -> Call:
    return Call(*_make(size, **options), np.ones(N_BUCKETS, np.int64))
