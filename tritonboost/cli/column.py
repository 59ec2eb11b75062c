"""One column of a file, as numbers or as labels. A fault is named with its line and its value."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tritonboost.cli.data_file import DataFile
from tritonboost.cli.spelling import TRUTHS, plain_label, quote, tidy
from tritonboost.data.categories import Label, spell_label

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N")
_MISSING_NUMBERS = (*_MISSING, "?", "None")  # among labels, these two may be meant
_NUMERAL = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"
# With another decimal mark, thousands, a currency, a percent sign or an accountant's minus.
_DRESSED_NUMERAL = r"(?i)^[-+(−\p{Sc}\pZ]*[.,]?\p{Nd}[\p{Nd}.,'’\pZ]*(e[+-]?\d+)?[-)%\p{Sc}\pZ]*$"  # noqa: RUF001
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?"
    rf"|(\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?)[- ]\d\d(\d\d)?)($|[ T]\d)"
)
_NUMERIC_TYPES = (
    pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean,
    pa.types.is_null,
)  # fmt: skip


class Column:
    def __init__(self, file: DataFile, place: int) -> None:
        self._file, self._decimal = file, file.decimal or "."
        self.name, cells = file.cells.field(place).name, file.cells.column(place)
        self.is_dictionary = pa.types.is_dictionary(cells.type)
        cells = cells.cast(cells.type.value_type) if self.is_dictionary else cells
        self.is_text = cells.type in (pa.string(), pa.large_string(), pa.string_view())
        self.cells = cells.cast(pa.string()) if cells.type == pa.string_view() else cells

    @property
    def are_numbers(self) -> bool:
        return self._parsed is not None

    def holds_labels(self) -> bool:
        """A column of numbers with a few slips does not, so that `numbers` names the first slip."""
        if self._file.decimal is None:
            return self.is_text or self.is_dictionary
        if self.are_numbers:
            return False
        pattern = f"({_NUMERAL})|({_DRESSED_NUMERAL})|({_DATE})"
        return all(
            pc.mean(pc.match_substring_regex(each, pattern)).as_py() < 0.5
            for each in (self._present, pc.unique(self._present))
        )

    def matches(self, pattern: str) -> bool:
        """Whether any cell is text that does."""
        return self.is_text and bool(
            pc.any(pc.match_substring_regex(self._present, pattern)).as_py()
        )

    def numbers(self, alternative: str = "") -> np.ndarray:
        """float64, with NaN for what is missing. `alternative` is advice for if they are not."""
        if self._parsed is not None:
            return self._parsed
        if not self.is_text:
            raise ValueError(
                f"{self._file.path}: column {self.name!r} has type {self.cells.type}. Convert it "
                f"to numbers{alternative}."
            )
        row = pc.index(pc.match_substring_regex(self._with_points(), _NUMERAL), False).as_py()
        cell = self._present[row]
        if pc.match_substring_regex(cell, _DATE).as_py():
            raise self.fault(row, f"is a date. Convert it to numbers{alternative}.")
        other = "," if self._decimal == "." else "."
        advice = "Correct it"
        if pc.match_substring_regex(cell, _DRESSED_NUMERAL).as_py():
            advice = "Write plain digits, without thousands separators or symbols"
            if other in cell.as_py() and self._decimal not in cell.as_py():
                advice = f"Give --decimal '{other}' or remove the thousands separators"
        raise self.fault(row, f"is not a number. {advice}{alternative}.")

    def labels(self, known: Collection[Label] = (), *, as_codes: bool = True) -> pa.ChunkedArray:
        """Text, or null. A label that is another spelling of one in `known` becomes that one.

        With `as_codes`, a column of nothing but numerals is spelled as numbers would be.
        """
        cells = self.cells
        if pa.types.is_temporal(cells.type) or pa.types.is_decimal(cells.type):
            cells = cells.cast(pa.string())
        if pa.types.is_null(cells.type):
            return cells.cast(pa.large_string())
        if pa.types.is_nested(cells.type):
            raise ValueError(f"{self._file.path}: column {self.name!r} holds lists, not labels.")
        distinct = pc.unique(cells)
        labels = [spell_label(each, self.name) for each in distinct.to_pylist()]
        if self._file.decimal is not None:
            labels = [self._clean(each or "", known, as_codes) for each in labels]
        if unseen := {each for each in labels if known and each and each not in known}:
            by_plain = {plain_label(tidy(each)): each for each in known if each is not None}
            same = {
                each: by_plain.get(plain_label(tidy(each), self._decimal), each) for each in unseen
            }
            labels = [same.get(each or "", each) for each in labels]
        return pa.array(labels, pa.large_string()).take(pc.index_in(cells, distinct))

    def refuse(self, is_bad: np.ndarray, problem: str) -> None:
        if is_bad.any():
            raise self.fault(int(is_bad.argmax()), problem)

    def fault(self, row: int, problem: str) -> ValueError:
        cell = self.cells[row].as_py()
        shown = "an empty cell" if cell in ("", None) else quote(str(cell))
        where = f"{self._file.path}, {self._file.locate(row)}"
        return ValueError(f"{where}: {shown} in column {self.name!r} {problem}")

    def _clean(self, label: str, known: Collection[Label], as_codes: bool) -> Label:
        if label and label in known:
            return label
        if (label := tidy(label)) in _MISSING:
            return None
        if as_codes and not known and self.are_numbers:
            return plain_label(label, self._decimal)
        return label

    @cached_property
    def _present(self) -> pa.ChunkedArray:
        """The text, with null where a number would be missing."""
        text = pc.utf8_trim_whitespace(self.cells)
        is_missing = pc.is_in(text, pa.array(_MISSING_NUMBERS, text.type))
        return pc.if_else(is_missing, None, text)

    def _with_points(self) -> pa.ChunkedArray:
        if self._decimal == ".":
            return self._present
        # Beside decimal commas, a point marks thousands and must not pass for a decimal one.
        return pc.replace_substring(pc.replace_substring(self._present, ".", "'"), ",", ".")

    @cached_property
    def _parsed(self) -> np.ndarray | None:
        if not self.is_text:
            if not any(is_type(self.cells.type) for is_type in _NUMERIC_TYPES):
                return None
            return self.cells.cast(pa.float64(), safe=False).to_numpy()
        try:
            return self._with_points().cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            truths = pc.index_in(pc.utf8_lower(self._present), pa.array(list(TRUTHS)))
            are_all = truths.null_count == self._present.null_count
            return truths.cast(pa.float64()).to_numpy() if are_all else None
