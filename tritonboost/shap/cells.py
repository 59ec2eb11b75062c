"""X's cells as shap's plots need them: numbers to place and colour by, and words to print."""

from typing import Any

import numpy as np

from tritonboost.data.breaks import NUMBERS, spell_time
from tritonboost.data.columns import CATEGORY, EMBEDDING, TEXT
from tritonboost.data.numeric import Numbers
from tritonboost.data.table import Source, open_numbers
from tritonboost.model.ensemble import Ensemble

_LONGEST_LABEL = 40
_MICROSECONDS_A_DAY = 86_400e6


def read_cells(X: Any, ensemble: Ensemble) -> tuple[np.ndarray, np.ndarray | None]:
    """An `Explanation`'s `data` and `display_data`: (rows, features), in the model's order.

    In `data`, which is float64, a category is its place among X's sorted labels and a time is in
    days. Texts and vectors are NaN. `display_data` is None if all columns are plain numbers.
    """
    columns = ensemble.columns
    source = Source(X, columns, None, ensemble.features.dialect)
    table = source.read(slice(0, source.shape[0]))
    data, words = table.values.astype(np.float64), {}
    for column, breaks in (columns.breaks or {}).items():
        data[:, column], spelled = _read_wide(open_numbers(X, columns, None), column, breaks.unit)
        if spelled is not None:
            words[column] = spelled
    for column in columns.of_kind(CATEGORY, TEXT):
        coded = table.coded[column].compact()
        labels = np.array(["missing" if each is None else each for each in coded.labels], object)
        data[:, column] = np.unique(labels, return_inverse=True)[1][coded.codes]
        words[column] = np.array(list(map(_shorten, labels)), object)[coded.codes]
    data[:, columns.of_kind(TEXT, EMBEDDING)] = np.nan
    words |= dict.fromkeys(columns.of_kind(EMBEDDING), np.array("vector", object))
    if not words:
        return data, None
    display = data.astype(object)
    for column, own in words.items():
        display[:, column] = own
    return data, display


def _read_wide(numbers: Numbers, column: int, unit: str) -> tuple[np.ndarray, np.ndarray | None]:
    """A column that the trees see as ranks, on its own scale; and if it holds times, in words."""
    is_present, present = numbers.read(column, unit)
    values = np.full(len(is_present), np.nan)
    if unit == NUMBERS:
        values[is_present] = present
        return values, None
    values[is_present] = present / _MICROSECONDS_A_DAY
    words = np.full(len(is_present), "missing", object)
    words[is_present] = [spell_time(each, unit) for each in present.tolist()]
    return values, words


def _shorten(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
