"""Columns of dates, times and durations as whole microseconds, whatever their unit or zone."""

import datetime
from typing import Any

import narwhals as nw
import numpy as np

from tritonboost.data.breaks import DURATIONS, INSTANTS, TIMES_OF_DAY
from tritonboost.data.frames import Series, wrap
from tritonboost.data.objects import is_missing

_OF_TYPES = {
    nw.Datetime: INSTANTS,
    nw.Date: INSTANTS,
    nw.Duration: DURATIONS,
    nw.Time: TIMES_OF_DAY,
}
_OF_KINDS = {"M": INSTANTS, "m": DURATIONS}
_OF_OBJECTS: dict[Any, str] = {
    datetime.date | np.datetime64: INSTANTS,
    datetime.timedelta | np.timedelta64: DURATIONS,
    datetime.time: TIMES_OF_DAY,
}
_EPOCH = datetime.datetime(1970, 1, 1)


def find_time_unit(column: Series | np.ndarray) -> str | None:
    """One of the units of `breaks`, or None if the column holds no times."""
    if not isinstance(column, np.ndarray):
        series = wrap(column)
        if series.dtype not in (nw.Object, nw.Unknown):
            return _OF_TYPES.get(type(series.dtype))
        column = series.to_numpy()
    if column.dtype != object:
        return _OF_KINDS.get(column.dtype.kind)
    first = next((each for each in column if not _is_absent(each)), None)
    return next((unit for kind, unit in _OF_OBJECTS.items() if isinstance(first, kind)), None)


def read_times(
    column: Series | np.ndarray, unit: str, name: object
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows have a time, and those times as int64. One without a zone counts as UTC."""
    if not isinstance(column, np.ndarray):
        series = wrap(column)
        if isinstance(series.dtype, nw.Datetime) and series.dtype.time_zone:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        column = series.to_numpy()
    if _OF_KINDS.get(column.dtype.kind) == unit:
        is_present = ~np.isnat(column)
        return is_present, column[is_present].astype(f"{column.dtype.kind}8[us]").view(np.int64)
    is_present = np.array([not _is_absent(each) for each in column], bool)
    kind = next(kind for kind, own in _OF_OBJECTS.items() if own == unit)
    for each in column[is_present]:
        if not isinstance(each, kind):
            raise TypeError(f"Column {name!r} should hold {unit}, but has {each!r}.")
    return is_present, np.array([_count(each) for each in column[is_present]], np.int64)


def _is_absent(value: Any) -> bool:
    return is_missing(value) or (np.ndim(value) == 0 and bool(value != value))


def _count(value: Any) -> int:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return int(value.astype(f"{value.dtype.kind}8[us]").view(np.int64))
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value)
    if isinstance(value, datetime.datetime):
        value = value - _EPOCH.replace(tzinfo=datetime.UTC if value.tzinfo else None)
    elif isinstance(value, datetime.date):
        value = value - _EPOCH.date()
    return value // datetime.timedelta(microseconds=1)
