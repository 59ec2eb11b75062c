"""Columns of labels, texts or vectors, on the host."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_series, is_polars_series

from tritonboost.data.factorising import arrow_text, factorise, factorise_integers
from tritonboost.data.frames import Series, wrap
from tritonboost.data.objects import is_missing
from tritonboost.data.vectors import refuse_rows

Label = str | None  # None stands for a missing value


class Coded(NamedTuple):
    """A column as places in a list of its labels. Labels may repeat, or be unused."""

    codes: np.ndarray  # int32 (rows,)
    labels: Sequence[Label]

    def take(self, rows: slice | np.ndarray) -> "Coded":
        return Coded(self.codes[rows], self.labels)

    def compact(self) -> "Coded":
        """Without the unused labels."""
        used, codes = factorise_integers(self.codes)
        return Coded(codes, [self.labels[code] for code in used.tolist()])


def holds_labels(column: Series | np.ndarray) -> bool:
    """Whether a column is categorical without being declared so."""
    if not isinstance(column, np.ndarray):
        if _evidently_holds_labels(column):
            return True
        series = wrap(column)
        if series.dtype not in (nw.String, nw.Object):
            return series.dtype in (nw.Categorical, nw.Enum)
        column = series.drop_nulls().to_numpy()
    if column.dtype.kind != "O":
        return column.dtype.kind in "UT"
    present = (each for each in column if not is_missing(each))
    return isinstance(next(present, None), str) and all(isinstance(each, str) for each in present)


def _evidently_holds_labels(series: Series) -> bool:
    """Whether its library knows so, which spares a look at each value from Python."""
    if (text := arrow_text(series)) is not None:
        return text.null_count < len(text)
    if is_polars_series(series):
        return series.dtype.to_python() is str and series.null_count() < len(series)
    if is_pandas_series(series):
        from pandas.api.types import infer_dtype

        # By its type alone, a column of nothing but nulls would count as strings.
        kind = infer_dtype(np.asarray(series) if series.dtype == "string" else series)
        return kind in ("categorical", "string")
    return False


def read_labels(column: Series | np.ndarray, name: object) -> Coded:
    """Labels are compared as text, so 7, 7.0 and "7" are one."""
    distinct, codes = factorise(column, name)
    return Coded(codes, [*_spell_all(distinct, name), None])


def read_vectors(column: Series | np.ndarray, name: object, first_row: int) -> np.ndarray:
    """float32 (rows, width), from a column with one vector in each row."""
    if not isinstance(column, np.ndarray):
        column = wrap(column)
        refuse_rows(column.is_null().to_numpy(), f"The embedding {name!r} is missing", first_row)
        column = column.to_numpy()
    try:
        with np.errstate(over="ignore"):
            vectors = np.array(list(column), np.float32) if len(column) else np.zeros((0, 1), "f")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The embedding {name!r} must hold vectors of one length: {error}"
        ) from None
    if vectors.ndim != 2 or vectors.shape[1] == 0:
        raise ValueError(f"The embedding {name!r} must hold one vector in each row.")
    refuse_rows(~np.isfinite(vectors), f"The embedding {name!r} is NaN or infinite", first_row)
    return vectors


def _spell_all(values: np.ndarray, name: object) -> list[Label]:
    if values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    return [each if type(each) is str else spell_label(each, name) for each in values]


def spell_label(value: Any, name: object) -> Label:
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return None
    if isinstance(value, Integral | np.bool_) and not isinstance(value, np.timedelta64):
        return str(int(value))
    if isinstance(value, Real):
        return str(int(float(value))) if float(value).is_integer() else str(np.float32(value))
    if hasattr(value, "closed"):  # an interval, as `pandas.cut` makes
        return str(value)
    raise TypeError(f"Column {name!r} holds a {type(value).__name__}; labels are text or numbers.")
