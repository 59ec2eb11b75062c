"""X as XGBoost reads it: float32, with absent entries and the value `missing` as NaN."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from tritonboost.compat.refusals import not_offered
from tritonboost.data.columns import CATEGORY, Columns
from tritonboost.data.sparse import AbsentIsMissing, is_sparse
from tritonboost.data.table import find_columns, read_training_table, row_blocks
from tritonboost.data.views import without_views

CATEGORICAL = "c"
_TYPES = ("q", "float", "int", "i", CATEGORICAL)
_COPIED_CELLS = 1 << 20  # by one thread at a time


class Features(NamedTuple):
    """A table for our estimators, and XGBoost's description of its columns."""

    values: Any  # a float32 matrix, sparse or dense; a frame if some column holds labels
    names: list[str] | None
    types: list[str] | None


class Categories:
    """The labels that a model knows for each categorical column, as text."""

    def __init__(self, names: Sequence[str], labels: Mapping[int, list[str]]) -> None:
        self._names, self._labels = names, labels

    def empty(self) -> bool:
        """Whether no column has labels."""
        return not self._labels

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Each feature's name, with an Arrow array of its labels or None."""
        import pyarrow

        arrays = {column: pyarrow.array(own) for column, own in self._labels.items()}
        return [(name, arrays.get(column)) for column, name in enumerate(self._names)]


def read_features(
    data: Any, missing: float | None, enable_categorical: bool, copies: bool = False
) -> Features:
    """Convert an array, a frame, a series or a sparse matrix.

    Unless it `copies`, the result may share the memory of `data`.
    """
    if isinstance(data, str | PathLike):
        raise not_offered("a DMatrix of a file", "Read it with pandas or load_svmlight_file.")
    if data is None:
        raise TypeError("X must be an array, a frame or a sparse matrix, not NoneType.")
    frame = nw.from_native(
        without_views(data), eager_only=True, allow_series=True, pass_through=True
    )
    if isinstance(frame, nw.Series):
        frame = frame.alias(str(frame.name or 0)).to_frame()
        data = frame.to_native()
    columns = find_columns(data, {})
    labelled = columns.of_kind(CATEGORY)
    _refuse_other_kinds(columns, enable_categorical and isinstance(frame, nw.DataFrame))

    if is_sparse(data):
        return Features(_read_sparse(data, missing, copies), None, None)
    values = read_training_table(data, columns, {}, least_rows=0).values
    if missing is not None and not math.isnan(missing):
        values = _copy(values)
        values[values == float(np.float32(missing))] = np.nan
    elif copies and _may_be_borrowed(values, data):
        values = _copy(values)
    if not isinstance(frame, nw.DataFrame):
        return Features(values, None, None)

    names, types = list(columns.names or ()), list(map(_name_type, frame.schema.dtypes()))
    if labelled:
        cells = dict(zip(names, values.T, strict=True))
        for column in labelled:
            types[column], cells[names[column]] = CATEGORICAL, frame[:, column].alias(names[column])
        values = nw.from_dict(cells, backend=frame.implementation)
    return Features(values, names, types)


def check_names(names: Sequence[str] | None, n_columns: int) -> list[str] | None:
    """`feature_names` as a list."""
    if names is None:
        return None
    listed = [] if isinstance(names, str) else list(names)
    if len(set(listed)) != n_columns or not all(isinstance(each, str) for each in listed):
        raise ValueError(f"feature_names must be {n_columns} different strings, not {names!r}.")
    return list(map(str, listed))


def check_types(types: str | Sequence[str] | None, n_columns: int) -> list[str] | None:
    """`feature_types` as a list. One string stands for all columns."""
    if types is None:
        return None
    listed = [types] * n_columns if isinstance(types, str) else list(types)
    if len(listed) != n_columns or not set(listed) <= set(_TYPES):
        raise ValueError(f"feature_types must be {n_columns} of {list(_TYPES)}, not {types!r}.")
    return listed


def _refuse_other_kinds(columns: Columns, takes_labels: bool) -> None:
    if columns.breaks:
        label = columns.label(min(columns.breaks))
        raise ValueError(f"Column {label!r} holds dates or times. Convert it to numbers.")
    if (labelled := columns.of_kind(CATEGORY)) and not takes_labels:
        raise ValueError(
            f"Column {columns.label(labelled[0])!r} holds categories, which need a frame and "
            "`enable_categorical` set to True."
        )


def _read_sparse(data: Any, missing: float | None, copies: bool) -> AbsentIsMissing:
    matrix = AbsentIsMissing.of(data)
    if missing is None or math.isnan(missing):
        return matrix.copy() if copies else matrix
    matrix = matrix.copy()
    matrix.data[matrix.data == np.float32(missing)] = np.nan
    return matrix


def _name_type(dtype: Any) -> str:
    return "int" if dtype.is_integer() else "i" if dtype == nw.Boolean else "float"


def _may_be_borrowed(values: Any, data: Any) -> bool:
    return not isinstance(data, np.ndarray) or np.may_share_memory(values, data)


def _copy(values: Any) -> Any:
    """In threads, since one alone can take as long as all the rounds on a GPU."""
    if not isinstance(values, np.ndarray):
        return values.clone()
    result = np.empty_like(values)
    with ThreadPoolExecutor() as pool:
        blocks = row_blocks(len(values), values.shape[1], cells=_COPIED_CELLS)
        list(pool.map(lambda rows: np.copyto(result[rows], values[rows]), blocks))
    return result
