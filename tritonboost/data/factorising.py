"""The distinct values of a column, and each row's place among them."""

from collections import defaultdict
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series, is_polars_series, is_pyarrow_chunked_array

from tritonboost.data.frames import Series, wrap
from tritonboost.data.views import without_views

# The values, of which some may repeat or be missing, and int32 (rows,). A null has the place just
# past them, unless None or NaN stands for it among them.
Factors = tuple[np.ndarray, np.ndarray]

_CACHED_ROWS = 1 << 16
_FEW_ROWS = 4096  # Python's dictionary is done with these before a library gains on it


def factorise(column: Series | np.ndarray, name: object) -> Factors:
    """Find a column's distinct values, and each row's index among them, int32 (rows,).

    The time depends on the rows, however many other categories the column's type lists.
    """
    if isinstance(column, np.ma.MaskedArray):
        return _with_nulls(_factorise_array(column.compressed(), name), np.ma.getmaskarray(column))
    if isinstance(column, np.ndarray):
        return _factorise_array(column, name)
    if factors := _factorise_natively(column, name):
        return factors
    series = wrap(column)
    present = series.drop_nulls().to_numpy()
    return _with_nulls(_factorise_array(present, name), series.is_null().to_numpy())


def factorise_integers(values: np.ndarray) -> Factors:
    """`factorise` for integers, with the distinct values sorted.

    Ids usually fill a short range, and then need no sort.
    """
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    if high - low >= min(4 * len(values), 2**31) or high >= 2**63:
        return _factorise_by_sorting(values)
    is_used, codes = np.zeros(high - low + 1, bool), np.empty(len(values), np.int32)
    blocks = [slice(first, first + _CACHED_ROWS) for first in range(0, len(values), _CACHED_ROWS)]
    for rows in blocks:
        codes[rows] = places = np.subtract(values[rows], low, dtype=np.intp)
        is_used[places] = True
    used = np.flatnonzero(is_used)
    if len(used) < len(is_used):
        ranks = np.cumsum(is_used, dtype=np.int32) - 1
        for rows in blocks:
            codes[rows] = ranks.take(codes[rows])
    return used + low, codes


def arrow_text(series: Series) -> Any:
    """The Arrow array of a series of strings, or of a dictionary of them. Else None."""
    if is_pandas_series(series) and getattr(series.dtype, "storage", None) == "pyarrow":
        series = series.array.__arrow_array__()
    if not is_pyarrow_chunked_array(series):
        return None
    from pyarrow import types

    kind = series.type.value_type if types.is_dictionary(series.type) else series.type
    return series if str(kind) in ("string", "large_string", "string_view") else None


def _factorise_natively(series: Series, name: object) -> Factors | None:
    """Factorise in the series' own library, or return None if that has no quicker way."""
    if is_polars_series(series):
        return _factorise_polars(series, name)
    if (text := arrow_text(series)) is not None:
        return _factorise_arrow(text) if len(text) else None
    return _factorise_pandas(series, name) if is_pandas_series(series) else None


def _factorise_pandas(series: Series, name: object) -> Factors | None:
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        used, codes = _used_categories(series.array.codes)
        return series.dtype.categories.take(used).to_numpy(), codes
    if series.dtype == object or isinstance(series.dtype, pd.StringDtype):
        distinct, codes = _factorise_objects(np.asarray(series.array), name)
        return np.where(pd.isna(distinct), np.array(None), distinct), codes
    is_number = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf"
    return _factorise_array(series.to_numpy(), name) if is_number else None


def _factorise_objects(objects: np.ndarray, name: object) -> Factors:
    """Factorise objects by address first, since readers of files share equal strings.

    pandas is not given the strings themselves, which it compares only up to their first NUL.
    """
    import pandas as pd

    addresses = np.frombuffer(objects.tobytes(), np.intp)
    if len(objects) <= _FEW_ROWS or len(pd.unique(addresses[:_FEW_ROWS])) > _FEW_ROWS // 2:
        return _factorise_array(objects, name)
    places, _ = pd.factorize(addresses)
    distinct, codes = _factorise_array(objects[_example_rows(places)], name)
    return distinct, codes.take(places)


def _factorise_polars(series: Series, name: object) -> Factors | None:
    import polars as pl

    # To tell the type of an Enum, Polars checks all its categories. A few rows do without.
    if len(series) <= _FEW_ROWS:
        values = series.to_numpy()
        is_exact = values.dtype == object or not series.null_count()  # else integers became floats
        return _factorise_array(values, name) if is_exact else None
    if (kind := series.dtype) == pl.String:
        series = series.cast(pl.Enum(series.unique().drop_nulls()))
    elif not isinstance(kind, pl.Categorical | pl.Enum):
        return None
    _, codes = _factorise_array(series.to_physical().to_numpy(), name)
    return series.gather(_example_rows(codes)).to_numpy(), codes


def _factorise_arrow(text: Any) -> Factors:
    import pyarrow as pa

    if pa.types.is_dictionary(text.type):
        text = without_views(text)
        if text.num_chunks == 1:
            indices = text.chunk(0).indices
            if indices.null_count:
                indices = indices.cast(pa.int64()).fill_null(-1)
            used, codes = _used_categories(indices.to_numpy())
            return text.chunk(0).dictionary.take(used).to_numpy(zero_copy_only=False), codes
        text = text.cast(text.type.value_type)  # each chunk may have a dictionary of its own
    # Large strings, since the distinct values of all chunks together may exceed 2 GB.
    chunks = text.cast(pa.large_string()).dictionary_encode("encode").chunks
    codes = np.concatenate([each.indices.to_numpy() for each in chunks])
    return chunks[-1].dictionary.to_numpy(zero_copy_only=False), codes


def _example_rows(codes: np.ndarray) -> np.ndarray:
    """A row for each code, where all from 0 to the greatest occur."""
    rows = np.empty(codes.max(initial=-1) + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


def _used_categories(indices: np.ndarray) -> Factors:
    """Factorise a dictionary's indices, among which -1 is a null."""
    used, codes = factorise_integers(indices)
    if len(used) == 0 or used[0] >= 0:
        return used, codes
    return used[1:], np.roll(np.arange(len(used), dtype=np.int32), 1).take(codes)


def _factorise_array(values: np.ndarray, name: object) -> Factors:
    if values.dtype.kind in "iu":
        return factorise_integers(values.ravel())
    if values.dtype.kind == "f":
        return _factorise_floats(values.ravel())
    if values.dtype.kind != "O":
        return _factorise_by_sorting(values)
    places: dict[Any, int] = defaultdict(lambda: len(places))
    try:
        codes = np.fromiter(map(places.__getitem__, values.tolist()), np.int32, len(values))
    except TypeError as error:
        raise TypeError(f"Column {name!r} does not hold labels: {error}.") from None
    return np.fromiter(places, object, len(places)), codes


def _factorise_floats(values: np.ndarray) -> Factors:
    """Whole numbers, with or without NaN among them, are treated as integers."""
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int32)
    is_other = whole != values
    if not is_other.any():
        return factorise_integers(whole)
    others = np.flatnonzero(is_other)
    if len(others) == len(values) or not np.isnan(values[others]).all():
        return _factorise_by_sorting(values)
    whole[others] = whole[is_other.argmin()]  # any value that occurs, so that none is added
    distinct, codes = factorise_integers(whole)
    codes[others] = len(distinct)
    return distinct, codes


def _factorise_by_sorting(values: np.ndarray) -> Factors:
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct, codes.astype(np.int32)


def _with_nulls(of_present: Factors, is_null: np.ndarray) -> Factors:
    if not is_null.any():
        return of_present
    codes = np.full(len(is_null), len(of_present[0]), np.int32)
    codes[~is_null] = of_present[1]
    return of_present[0], codes
