"""Columns of labels, texts or vectors, on the host."""

from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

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
        used, codes = _factorise_integers(self.codes)
        return Coded(codes, [self.labels[code] for code in used.tolist()])


def holds_labels(column: nw.Series | np.ndarray) -> bool:
    """Whether a column is categorical without being declared so."""
    if isinstance(column, nw.Series):
        if column.dtype in (nw.Categorical, nw.Enum):
            return True
        if column.dtype not in (nw.String, nw.Object):
            return False
        column = column.drop_nulls().to_numpy()
    if column.dtype.kind != "O":
        return column.dtype.kind in "UT"
    kinds = {type(each) for each in column if not is_missing(each)}
    return bool(kinds) and all(issubclass(kind, str) for kind in kinds)


def read_labels(column: nw.Series | np.ndarray, name: object) -> Coded:
    """Labels are compared as text, so 7, 7.0 and "7" are one."""
    if isinstance(column, nw.Series):
        if column.implementation.is_pandas() and column.to_native().dtype == "category":
            native = column.to_native().cat
            used, codes = _factorise_integers(native.codes.to_numpy().astype(np.int32) + 1)
            labels = _spell_all(native.categories[used[used > 0] - 1].to_numpy(), name)
            return Coded(codes, [None] * (len(used) - len(labels)) + labels)
        is_absent, present = column.is_null().to_numpy(), column.drop_nulls().to_numpy()
    else:
        is_absent, present = np.ma.getmaskarray(column), np.ma.compressed(column)
    distinct, codes = _factorise(present, name)
    if is_absent.any():
        codes, known = np.full(len(column), len(distinct), np.int32), codes
        codes[~is_absent] = known
    return Coded(codes, [*_spell_all(distinct, name), None])


def read_vectors(column: nw.Series | np.ndarray, name: object, first_row: int) -> np.ndarray:
    """float32 (rows, width), from a column with one vector in each row."""
    if isinstance(column, nw.Series):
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


def _factorise(values: np.ndarray, name: object) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and each value's place among them."""
    if values.dtype.kind in "iuf":
        with np.errstate(invalid="ignore"):
            whole = values.astype(np.int32)
        if (whole == values).all():
            return _factorise_integers(whole)
    if values.dtype.kind != "O":
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct, codes.astype(np.int32)
    places: dict[Any, int] = defaultdict(lambda: len(places))
    try:
        codes = np.fromiter(map(places.__getitem__, values), np.int32, len(values))
    except TypeError as error:
        raise TypeError(f"Column {name!r} does not hold labels: {error}.") from None
    return np.fromiter(places, object, len(places)), codes


def _factorise_integers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ids usually fill a short range, and then need no sort."""
    if len(values) == 0 or values.min() < 0 or values.max() > 4 * len(values):
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct, codes.astype(np.int32)
    is_used = np.zeros(values.max() + 1, bool)
    is_used[values] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1).take(values)


def _spell_all(values: np.ndarray, name: object) -> list[Label]:
    if values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    return [spell_label(each, name) for each in values]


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
