"""Columns of labels, texts or vectors, on the host."""

from collections.abc import Sequence
from itertools import accumulate
from numbers import Integral, Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_series, is_polars_series

from tritonboost.data.factorising import arrow_text, factorise, factorise_integers
from tritonboost.data.frames import Series, has_categorical_type, wrap
from tritonboost.data.numerals import are_strings, spells_measurements
from tritonboost.data.objects import is_missing
from tritonboost.data.vectors import refuse_rows

Label = str | None  # None stands for a missing value

# A label's type before it was turned into text. A boolean counts as a number.
WAS_TEXT, WAS_NUMBER, WAS_FLOAT32 = range(3)


class Coded(NamedTuple):
    """A column as places in a list of its labels. Labels may repeat, or be unused."""

    codes: np.ndarray  # int32 (rows,)
    labels: Sequence[Label]
    origins: np.ndarray | None = None  # uint8 (labels,), or None if all were text

    def origin(self, place: int) -> int:
        """The type that label number `place` had: `WAS_TEXT`, `WAS_NUMBER` or `WAS_FLOAT32`."""
        return WAS_TEXT if self.origins is None else self.origins.item(place)

    def take(self, rows: slice | np.ndarray) -> "Coded":
        """Select rows, and keep the whole list of labels."""
        return self._replace(codes=self.codes[rows])

    def compact(self) -> "Coded":
        """Drop the labels that no row has, and renumber the codes."""
        used, codes = factorise_integers(self.codes)
        origins = None if self.origins is None else self.origins[used]
        return Coded(codes, [self.labels[code] for code in used.tolist()], origins)

    @staticmethod
    def join(parts: Sequence["Coded"]) -> "Coded":
        """Concatenate the rows of several coded columns."""
        firsts = accumulate((len(each.labels) for each in parts), initial=0)
        codes = [each.codes + first for each, first in zip(parts, firsts, strict=False)]
        origins = [
            np.zeros(len(each.labels), np.uint8) if each.origins is None else each.origins
            for each in parts
        ]
        labels = [label for each in parts for label in each.labels]
        return Coded(np.concatenate(codes), labels, np.concatenate(origins))


def holds_labels(column: Series | np.ndarray) -> bool:
    """Whether a column is categorical without being declared so."""
    if not _has_labels_type(column):
        return False
    return has_categorical_type(column) or not spells_measurements(column, "of strings")


def _has_labels_type(column: Series | np.ndarray) -> bool:
    if not isinstance(column, np.ndarray):
        if _evidently_holds_labels(column):
            return True
        series = wrap(column)
        if series.dtype not in (nw.String, nw.Object):
            return series.dtype in (nw.Categorical, nw.Enum)
        column = series.drop_nulls().to_numpy()
    if column.dtype.kind != "O":
        return column.dtype.kind in "UT"
    return are_strings(column)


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
    """Code a column by its labels.

    They are compared as text, so 7, 7.0 and "7" are one label, as are True and "True".
    """
    distinct, codes = factorise(column, name)
    return Coded(codes, [*_spell_all(distinct, name), None], _find_origins(distinct))


def read_vectors(column: Series | np.ndarray, name: object, first_row: int) -> np.ndarray:
    """Read a column with one vector in each row as float32 (rows, width)."""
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


def _find_origins(values: np.ndarray) -> np.ndarray | None:
    """The origin of each value and then of the missing one, or None if all are text."""
    if values.dtype.kind in "biuf":
        return np.full(len(values) + 1, _origin_of(values.dtype.type), np.uint8)
    if values.dtype != object or set(map(type, values.tolist())) <= {str, type(None)}:
        return None
    return np.array([*map(_origin_of, map(type, values)), WAS_TEXT], np.uint8)


def _origin_of(kind: type) -> int:
    if kind is np.float32:
        return WAS_FLOAT32
    return WAS_NUMBER if issubclass(kind, Real | np.bool_) else WAS_TEXT


def _spell_all(values: np.ndarray, name: object) -> list[Label]:
    if values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    return [each if type(each) is str else spell_label(each, name) for each in values]


def spell_label(value: Any, name: object) -> Label:
    """A value as a label's text, or None if it is missing. Errors name the column `name`."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, Integral) and not isinstance(value, np.timedelta64):
        return str(int(value))
    if isinstance(value, Real):
        if float(value).is_integer():
            return str(int(float(value)))
        # The fewest digits that tell it apart in its own type, so a float32's 0.1 is "0.1".
        return repr(float(str(value) if isinstance(value, np.float32) else value))
    if hasattr(value, "closed"):  # an interval, as `pandas.cut` makes
        return str(value)
    raise TypeError(f"Column {name!r} holds a {type(value).__name__}; labels are text or numbers.")
