"""Finds the rows of totals that a spreadsheet adds, which are not training examples.

A word alone proves nothing, since Total is also a company. The rest of the row must bear it out.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tritonboost.cli.column import Column
from tritonboost.cli.data_file import DataFile

_SUM = (
    "(sub-?)?totals?|totale|totaal|totalt|totaux|sum|summe|somme|suma|summa|gesamt(summe|ergebnis)?"
    "|ergebnis|razem|итого|всего|合計|合计|总计|総計|합계"
)
_STATISTIC = "average|avg|mean|median|min|minimum|max|maximum|count|mittelwert|moyenne"
_TOTAL = rf"(?i)^\s*((.* )?({_SUM})|({_SUM}) .*)[:.\s]*$"
_SUMMARY = re.compile(rf"{_TOTAL}|^\s*(grand )?({_STATISTIC})[:.\s]*$")
_STATISTICS: tuple[Callable[[np.ndarray], float], ...] = (np.mean, np.median, np.min, np.max, len)
_MOST_CLOSING = 6  # rows
_FEWEST_UNNAMED = 8  # fewer numbers may add up to the next by chance
_CAPTION_COLUMNS = 3  # a subtotal's caption is among the first
_ROUNDING = 2e-3  # cells are saved as they are shown


def find_totals(file: DataFile) -> np.ndarray:
    """A boolean mask of the rows that summarise others. The file must have no empty rows."""
    n_rows = file.cells.num_rows
    is_total, end = _find_subtotals(file), n_rows
    while end > max(n_rows - _MOST_CLOSING, 2) and _captions(file, end - 1):
        end -= 1
    if end < n_rows and not is_total.any():  # a closing row may be of another kind than the rest
        is_total[:end] = _find_subtotals(file.take(np.arange(end)))
    if end == n_rows and not is_total.any():
        is_total[-1:] = n_rows > _FEWEST_UNNAMED and _is_unnamed_total(file)
    for row in range(end, n_rows):
        is_total[row] = is_total[row] or _closes(file, row, np.flatnonzero(~is_total[:row]))
    return is_total


def _captions(file: DataFile, row: int) -> list[int]:
    """The columns in which a row has a word such as Total."""
    return [at for at, each in enumerate(file.cells.columns) if _SUMMARY.match(each[row].as_py())]


def _closes(file: DataFile, row: int, above: np.ndarray) -> bool:
    """Whether a closing row with a caption sums up the rows `above`."""
    place, body = _captions(file, row)[0], file.take(above)
    caption, column = file.cells[place][row].as_py(), Column(body, place)
    are_many = len(above) > _FEWEST_UNNAMED
    if are_many and pc.index(column.cells, caption).as_py() >= 0:
        # A label like any other, so only the numbers can tell.
        return _is_unnamed_total(file.take(np.append(above, row)))
    if column.matches(r"\d") and (column.are_numbers or not column.holds_labels()):
        return True  # among numbers or dates, the word can be nothing else
    pairs = _pairs(file, above, row)
    if are_many and any(len(np.unique(each)) > 2 for each, _ in pairs):
        for statistic in _STATISTICS:
            if all(_is_near(value, statistic(each), _half_unit(value)) for each, value in pairs):
                return True
    if not re.match(_TOTAL, caption):
        return False
    # The last subtotal covers only the rows since the one before it.
    skipped = np.setdiff1d(np.arange(row), above)
    last_group = _pairs(file, above[above > skipped[-1]], row) if len(skipped) else []
    if any(np.count_nonzero(x) > 1 and _is_near(value, x.sum()) for x, value in pairs + last_group):
        return True
    is_bare = re.fullmatch(rf"(?i)\s*(grand )?({_SUM})[:.\s]*", caption)
    if is_bare and are_many and _has_odd_gap(file, body, row):
        return True
    if any(len(each) > 3 and value > 3 * each.max() > 0 for each, value in pairs):
        raise Column(file, place).fault(
            row, "may mark a total, but the rows above do not add up to it. Remove the row, or "
            "move it up if it is data.",
        )  # fmt: skip
    return False


def _has_odd_gap(file: DataFile, body: DataFile, row: int) -> bool:
    """Whether `row` is empty in a column that the whole `body` fills."""
    return any(
        not cells[row].as_py().strip() and pc.index(above, "").as_py() < 0
        for cells, above in zip(file.cells.columns, body.cells.columns, strict=True)
    )


def _is_unnamed_total(file: DataFile) -> bool:
    """Whether most numbers of the last row are sums, under no caption or one in any language."""
    last = file.cells.num_rows - 1
    # A sum of many is larger than its leading terms, so most files need no further reading.
    leading = _pairs(file, np.arange(min(last, 1000)), last)
    if not any(_stands_out(each, value) for each, value in leading):
        return False
    pairs = _pairs(file, np.arange(last), last)
    sums = [_stands_out(each, value) and _is_near(value, each.sum()) for each, value in pairs]
    return 2 * sum(sums) >= len(sums) > 0


def _find_subtotals(file: DataFile) -> np.ndarray:
    """A mask of the captioned rows, if in some column each is the sum of its group or of all."""
    is_named = np.zeros(file.cells.num_rows, bool)
    for cells in file.cells.columns[:_CAPTION_COLUMNS]:
        is_named |= pc.match_substring_regex(cells, _TOTAL).to_numpy()
    if is_named.any() and (~is_named).sum() > _FEWEST_UNNAMED:
        plain, named = file.take(np.flatnonzero(~is_named)), file.take(np.flatnonzero(is_named))
        for place in range(file.cells.num_columns):
            numbers, totals = Column(plain, place), Column(named, place)
            if numbers.are_numbers and totals.are_numbers:
                terms, values = np.zeros(len(is_named)), totals.numbers()
                terms[~is_named] = np.nan_to_num(numbers.numbers(), posinf=0, neginf=0)
                groups = np.diff(terms.cumsum()[is_named], prepend=0)
                add_up = _is_near(values, groups) | _is_near(values, terms.sum())
                if add_up.all() and np.abs(values).max() > np.abs(terms).max():
                    return is_named
    return np.zeros_like(is_named)


def _pairs(file: DataFile, above: np.ndarray, row: int) -> list[tuple[np.ndarray, float]]:
    """Pair each number in `row` with its column's numbers in the rows `above`: (array, number)."""
    pairs, body, closing = [], file.take(above), file.take(np.array([row]))
    for place in range(file.cells.num_columns):
        cell, column = Column(closing, place), Column(body, place)
        if cell.are_numbers and np.isfinite(value := cell.numbers()[0]) and column.are_numbers:
            numbers = column.numbers()
            if len(numbers := numbers[np.isfinite(numbers)]):
                pairs.append((numbers, float(value)))
    return pairs


def _stands_out(terms: np.ndarray, value: float) -> bool:
    is_large = abs(value) > 2 * np.abs(terms).max()
    return bool(is_large and np.count_nonzero(terms) >= _FEWEST_UNNAMED)


def _half_unit(value: float) -> float:
    """Half a unit in the value's last decimal place."""
    return 0.5 * 10.0 ** -len(np.format_float_positional(value).partition(".")[2])


def _is_near(value: Any, wanted: Any, slack: float = 0) -> Any:
    return np.isclose(value, wanted, rtol=_ROUNDING, atol=slack)
