"""Text that spells numbers, as a file's column becomes when one cell is not a number."""

import re
from collections.abc import Iterable

import numpy as np

from tritonboost.data.factorising import factorise
from tritonboost.data.frames import Series, every_nth
from tritonboost.data.objects import is_missing

NUMERAL = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)
TRUTHS = {"false": 0, "true": 1}  # in any case

# What Python writes for a missing value, and what people and other programs do. In lower case.
_NULLS = {"nan", "none", "<na>"}
_MARKS = {*_NULLS, "", "?", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "null", "\\n", "missing"}
_FRACTION = re.compile(r"[.,]\d|\de-\d", re.IGNORECASE)
# With a decimal comma, thousands, a currency or a percent sign, which only the user can undo.
_FORMATTED = re.compile(r"[-+$€£¥ ]*\d+(([ ,']\d{3})*(\.\d+)?|([ .]\d{3})*,\d+)[%$€£ ]*")
_LEAST_FORMATTED = 100  # fewer, like "$9.99" and "$19.99", serve well as labels
_NEARLY_ALL = 0.9
_LEAST_FRACTIONAL = 0.25  # some measurements are whole, and are often written without a point
_SAMPLED_ROWS = 1024


class NotANumberError(TypeError, ValueError):
    """A cell of text in a numeric column: either the column's type is wrong or this one value."""


def spells_measurements(strings: Series | np.ndarray, name: object) -> bool:
    """Whether nearly all of a column's strings are numbers, and not whole ones as ids are."""
    if len(strings) > _SAMPLED_ROWS:  # most columns of labels show at a glance
        glance = _count_cells(every_nth(strings, len(strings) // _SAMPLED_ROWS), name)
        if glance.keys() - _MARKS and not any(map(_looks_fractional, glance)):
            return False
    counts = _count_cells(strings, name)
    cells = [each for each in counts if each not in _MARKS]
    if not any(map(_looks_fractional, cells)):
        return False
    numerals = set(filter(NUMERAL.fullmatch, cells))
    fractional = {each for each in numerals if _FRACTION.search(each)}
    # Ids that were floats read "7.0". Only a mark from a file shows that those are measurements.
    if not counts.keys() & _MARKS - _NULLS:
        fractional = {each for each in fractional if not float(each).is_integer()}
    formatted = {each for each in cells if each not in numerals and _FORMATTED.fullmatch(each)}
    if len(formatted) + len(numerals) >= _LEAST_FORMATTED:
        numerals |= formatted
        fractional.update(filter(_FRACTION.search, formatted))
    share = max(
        len(numerals) / len(cells),
        sum(counts[each] for each in numerals) / sum(counts[each] for each in cells),
    )
    return share >= _NEARLY_ALL and len(fractional) >= _LEAST_FRACTIONAL * len(numerals)


def are_strings(values: Iterable[object]) -> bool:
    """Whether there are strings, and nothing else but missing values."""
    present = (each for each in values if not is_missing(each))
    return isinstance(next(present, None), str) and all(isinstance(each, str) for each in present)


def read_numerals(strings: np.ndarray, name: object) -> np.ndarray:
    """Parse strings as float64. Marks of missing values are NaN, and True and False 1 and 0."""
    distinct, codes = factorise(strings, name)
    return np.array([*(_read_numeral(each, name) for each in distinct.tolist()), np.nan])[codes]


def _read_numeral(cell: str, name: object) -> float:
    if is_missing(cell) or (plain := cell.strip().lower()) in _MARKS:
        return np.nan
    if plain in TRUTHS:
        return TRUTHS[plain]
    if NUMERAL.fullmatch(plain):
        return float(plain)
    raise NotANumberError(
        f"Column {name!r} is read as numbers, but holds {cell[:60]!r}. Write it as a plain number "
        "or leave it empty. If the column holds labels, train with it in cat_features."
    )


def _looks_fractional(cell: str) -> bool:
    return bool(_FRACTION.search(cell) and (NUMERAL.fullmatch(cell) or _FORMATTED.fullmatch(cell)))


def _count_cells(strings: Series | np.ndarray, name: object) -> dict[str, int]:
    """Count the rows of each string, after trimming it and putting it in lower case."""
    distinct, codes = factorise(strings, name)
    counts: dict[str, int] = {}
    for cell, n_rows in zip(distinct.tolist(), np.bincount(codes).tolist(), strict=False):
        if isinstance(cell, str):
            plain = cell.strip().lower()
            counts[plain] = counts.get(plain, 0) + n_rows
    return counts
