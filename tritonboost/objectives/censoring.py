"""Censored times: how y spells them, and the records that the survival ops take.

y is either one column, in which a negative time is right-censored, or the two columns of a lower
and an upper bound. Equal bounds are an exact time, and 0 or infinity is no bound.
"""

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.metadata import Metadata, remembered
from tritonboost.objectives.averages import integer_weights
from tritonboost_kernels.survival.aft.reference import Bounds
from tritonboost_kernels.survival.concordance.reference import Comparisons
from tritonboost_kernels.survival.cox.reference import RiskSets, list_risk_sets

_FEW_TIMES = 10  # so many upper bounds over lower ones of 0 and 1 may well be intervals
_FORMS = (
    "one column of times, negative where censored, or two columns of lower and upper bounds, with "
    "inf where right-censored"
)


def read_bounds(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the upper bounds, (rows,) each, of a y of shape (1 or 2, rows)."""
    if len(y) == 2:
        return y[0], y[1]
    return np.abs(y[0]), np.where(y[0] > 0, y[0], np.inf)


@remembered
def check_times(data: Metadata) -> None:
    """Raise unless y holds censored times."""
    if len(data.y) > 2:
        raise ValueError(f"y of {data.name} has {len(data.y)} columns. Survival needs {_FORMS}.")
    lower, upper = read_bounds(data.targets)
    if len(bad := np.flatnonzero((lower < 0) | (upper < lower) | (upper == 0))):
        raise ValueError(
            f"y of {data.name} has the bounds {lower[bad[0]]:g} and {upper[bad[0]]:g}, but needs "
            f"0 <= lower <= upper and upper > 0. Survival takes {_FORMS}."
        )


@remembered
def refuse_flags(data: Metadata) -> None:
    """Raise for a column of event flags, which would pass for times or for lower bounds."""
    lowest, highest = data.target_ranges
    if (lowest[0], highest[0]) != (0, 1) or not np.isin(data.targets[0], (0, 1)).all():
        return
    is_alone = len(data.targets) == 1
    if is_alone or (highest[1] < np.inf and len(np.unique(data.targets[1])) > _FEW_TIMES):
        raise ValueError(
            f"y of {data.name} seems to hold an event flag and {'no' if is_alone else 'a'} time. "
            f"Give np.where(event, time, -time): survival takes {_FORMS}."
        )


@remembered
def count_events(data: Metadata) -> int:
    """The number of rows that are not right-censored."""
    return int(np.count_nonzero(read_bounds(data.targets)[1] < np.inf))


@remembered
def has_intervals(data: Metadata) -> bool:
    """Whether any row is left-censored or interval-censored."""
    lower, upper = read_bounds(data.targets)
    return bool(((lower < upper) & (upper < np.inf)).any())


def typical_times(data: Metadata) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time, which for an interval is its middle, and whether its event was seen."""
    lower, upper = read_bounds(data.y)
    is_event = upper < np.inf
    return np.where(is_event & (lower < upper), lower / 2 + upper / 2, lower), is_event


def place_risk_sets(data: Metadata, as_xgboost: bool, backend: Backend) -> RiskSets:
    """The set's risk sets, on the device. XGBoost's leave the weights out and take ties in order.

    The set must have an event, and no intervals.
    """

    def place() -> RiskSets:
        (times, is_event), weights = typical_times(data), None if as_xgboost else data.weights
        order = _sort_times(_time_keys(times), backend)
        return backend.upload_all(list_risk_sets(order, times, is_event, weights, as_xgboost))

    return data.remember(("risk sets", as_xgboost, backend.name), place)


def place_bounds(data: Metadata, with_upper: bool, backend: Backend) -> Bounds:
    """The logarithms of the set's bounds, on the device. Intervals need them `with_upper`."""

    def take_logs(times: np.ndarray) -> np.ndarray:
        backend.ops.take_logs(backend.upload(times), logs := backend.zeros(len(times), np.float64))
        return logs

    def place() -> Bounds:
        lower, upper = read_bounds(data.targets)
        is_exact = backend.upload((lower == upper).astype(np.uint8))
        return Bounds(take_logs(lower), take_logs(upper) if with_upper else None, is_exact)

    return data.remember(("bounds", with_upper, backend.name), place)


def list_comparisons(data: Metadata, backend: Backend) -> Comparisons:
    """Which rows are known to outlast which, on the host.

    A row outlasts another if its lower bound is above that one's upper bound, or is equal to it
    and no exact time.
    """
    lower, upper = read_bounds(data.y)
    keys = _time_keys(lower) + (lower < upper)
    order = _sort_times(keys, backend)
    falling = order[::-1].astype(np.int32)
    n_later = data.n_rows - np.searchsorted(keys[order], _time_keys(upper[falling]), "right")
    places = np.flatnonzero(n_later)
    places = places[np.argsort(n_later[places], kind="stable")]
    weights = np.ones(data.n_rows, np.int64)
    if data.weights is not None:
        weights = integer_weights(data.weights)[falling]
    return Comparisons(falling, weights, places.astype(np.int32), n_later[places].astype(np.int32))


def _time_keys(times: np.ndarray) -> np.ndarray:
    """Even int64 numbers in the order of the times, which are not negative."""
    return (np.abs(times, dtype=np.float64).view(np.int64) - (1 << 62)) * 2


def _sort_times(keys: np.ndarray, backend: Backend) -> np.ndarray:
    return to_host(backend.sort_keys(backend.upload(keys))[1])
