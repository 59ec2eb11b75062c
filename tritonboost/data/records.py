"""Rows given as plain Python: a record, a list of records, or a dictionary of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tritonboost.data.columns import EMBEDDING, Columns
from tritonboost.data.objects import is_missing


def holds_records(X: Any, columns: Columns) -> bool:
    """Whether X is a dictionary, or a list of them. SciPy's `dok_array` is a matrix."""
    if isinstance(X, list | tuple) and not X:
        return columns.names is not None
    first = X[0] if isinstance(X, list | tuple) else X
    return isinstance(first, Mapping) and not hasattr(first, "toarray")


def tabulate(X: Any, columns: Columns) -> np.ndarray:
    """The cells as Python objects, (rows, columns), in the order of the model's `columns`."""
    if columns.names is None:
        raise ValueError(
            "X names its values, but the model was trained on an array, without column names. "
            "Pass a list of rows, each with the values in training's order."
        )
    if not isinstance(X, Mapping):
        rows = [_in_order(each, columns.names, f"Record {row}") for row, each in enumerate(X)]
        by_column = list(zip(*rows, strict=True)) or [()] * columns.count
    elif _are_columns(values := _in_order(X, columns.names, "X"), columns):
        by_column = list(map(_as_sequence, values, columns.names))
    else:
        by_column = [(each,) for each in values]

    cells = np.empty((len(by_column[0]), columns.count), object)
    embeddings = columns.of_kind(EMBEDDING)
    for column, own in enumerate(by_column):
        name = columns.names[column]
        if len(own) != len(cells):
            raise ValueError(
                f"Column {name!r} has {len(own)} values, but {columns.names[0]!r} has {len(cells)}."
            )
        if column not in embeddings and any(map(_is_collection, own)):
            raise ValueError(f"Column {name!r} must have a single value in each row.")
        cells[:, column] = np.fromiter((None if is_missing(x) else x for x in own), object)
    return cells


def _in_order(record: Any, names: Sequence[str], title: str) -> list[Any]:
    """An absent key is refused, since a misspelt one would otherwise pass for a missing value."""
    if not isinstance(record, Mapping):
        raise TypeError(f"{title} is a {type(record).__name__}, but the first is a dictionary.")
    by_name = {str(key): value for key, value in record.items()}
    if len(by_name) < len(record):
        raise ValueError(f"{title} has duplicate column names: {list(record)}.")
    if by_name.keys() != set(names):  # LightGBM's files have underscores for spaces
        spelled = {name.replace(" ", "_"): value for name, value in by_name.items()}
        if len(spelled) == len(by_name) and spelled.keys() == set(names):
            return [spelled[name] for name in names]
        missing, extra = sorted(set(names) - by_name.keys()), sorted(by_name.keys() - set(names))
        causes = [f"missing {missing} (give None for an unknown value)"] * bool(missing)
        causes += [f"extra {extra}"] * bool(extra)
        raise ValueError(f"{title}'s columns are not those of training: {'; '.join(causes)}.")
    return [by_name[name] for name in names]


def _are_columns(values: list[Any], columns: Columns) -> bool:
    """Whether a dictionary's values are whole columns, and not the cells of one row."""
    embeddings = columns.of_kind(EMBEDDING)
    return any(
        _is_collection(value) and (column not in embeddings or all(map(_is_collection, value)))
        for column, value in enumerate(values)
    )


def _as_sequence(values: Any, name: str) -> Any:
    if not _is_collection(values) or isinstance(values, Mapping | set):
        raise ValueError(
            f"X must be one record, or have a list for every column, but {name!r} is a "
            f"{type(values).__name__}."
        )
    return np.asarray(values) if hasattr(values, "__array__") else values


def _is_collection(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)
