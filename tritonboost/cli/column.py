"""One column of a file, as numbers or as labels. A fault is named with its line and its value."""

from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tritonboost.cli.amounts import MEASURE, Amounts, read_amounts
from tritonboost.cli.data_file import DataFile
from tritonboost.cli.dates import DATE, DateError, read_dates
from tritonboost.cli.spelling import (
    fold_label,
    is_numeral,
    list_some,
    plain_label,
    quote,
    tidy,
    usual_spellings,
)  # fmt: skip
from tritonboost.data.categories import Label, spell_label
from tritonboost.data.numerals import NUMERAL, TRUTHS

_NAMES_TOO = ("NA", "N/A", "n/a", "NULL", "null")  # NA is also Namibia and North America
_MISSING = ("", "#N/A", "<NA>", "NaN", "nan", "\\N", *_NAMES_TOO)
_MISSING_NUMBERS = (*_MISSING, "?", "None")  # among labels, these two may be meant
_NUMERAL = rf"(?i)^({NUMERAL.pattern}|[+-]?nan)$"
# With another decimal mark, thousands, a currency, a percent sign or an accountant's minus.
_FORMATTED_NUMERAL = r"(?i)^[-+(−\p{Sc}\pZ]*[.,]?\p{Nd}[\p{Nd}.,'’\pZ]*(e[+-]?\d+)?[-)%\p{Sc}\pZ]*$"  # noqa: RUF001
_ANY_VALUE = f"({_NUMERAL})|({_FORMATTED_NUMERAL})|({DATE})"
_NO_CLOCK = r"^(2[4-9]|[3-9]\d):\d\d(:\d\d)?$"  # such as a ratio or a score
_PADDED = r"^0\d\d+$"  # months and hours have only two digits
_FEW_SIZES = 20  # as many measures, such as 1 kg and 500 g, may be meant as labels
_LARGEST_WHOLE = 2**53  # float64 tells no larger integers apart
_NUMERIC_TYPES = (
    pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean,
    pa.types.is_null,
)  # fmt: skip


class Column:
    """Column number `place` of a file, with the ways to read its cells."""

    def __init__(self, file: DataFile, place: int) -> None:
        self._file, self._decimal = file, file.notation.decimal or "."
        self.name, cells = file.cells.field(place).name, file.column(place)
        self.is_dictionary = pa.types.is_dictionary(cells.type)
        cells = cells.cast(cells.type.value_type) if self.is_dictionary else cells
        self.is_text = cells.type in (pa.string(), pa.large_string(), pa.string_view())
        self.cells = cells.cast(pa.string()) if cells.type == pa.string_view() else cells

    @property
    def are_numbers(self) -> bool:
        """Whether every cell that is not missing can be read as a number."""
        return self._parsed is not None

    def holds_labels(self) -> bool:
        """Whether the column is categorical.

        Numbers with a few typos are not, so that `numbers` reports the first typo.
        """
        if self.is_dictionary or not self.is_text:
            return self.is_dictionary
        if self.matches(_NO_CLOCK):
            return True
        if self._file.is_typed:  # text was chosen, which suits codes but no measurement or date
            return not (self._mostly(DATE) or (self.matches(r"\d\.\d") and self._mostly(_NUMERAL)))
        if self.are_numbers:
            return self._are_codes()
        if self.matches(_PADDED) and not self.matches(r"\d[.,:/-]\d"):
            return True
        if self._mostly(MEASURE) and pc.count_distinct(self._present).as_py() > _FEW_SIZES:
            return False
        return not any(
            pc.mean(pc.match_substring_regex(each, _ANY_VALUE)).as_py() >= 0.5
            for each in (self._present, pc.unique(self._present))
        )

    @property
    def is_formatted(self) -> bool:
        """Whether the cells are numbers with formatting, such as a unit or thousands separators."""
        return self.is_text and self._plain_numbers is None and self.are_numbers

    @property
    def unit(self) -> str:
        """What is written beside each number, such as "kg", "$" or "%". Empty if nothing is."""
        return self._parsed.unit if self.is_text and self._parsed is not None else ""

    def refuse_other_unit(self, trained: str) -> None:
        """Raise if the column's unit differs from the `trained` one.

        Where only one side has a unit, both are taken to be in it, except for %: 5 could be 5% or
        500%.
        """
        units = {self.unit, trained}
        if len(units) > 1 and ("%" in units or "" not in units) and self._parsed is not None:
            found, wanted = (
                f"the unit {each!r}" if each else "no unit" for each in (self.unit, trained)
            )
            problem = f"has {found}, but training had {wanted}. Convert the column to match."
            self.refuse(~np.isnan(self._parsed.values), problem)

    def values(self, alternative: str = "") -> np.ndarray | pa.ChunkedArray:
        """A feature's numbers, dates or times, with every digit that the file has."""
        kind = self.cells.type
        if pa.types.is_temporal(kind):
            return self.cells
        if self.is_text and not self.are_numbers and self._mostly(DATE):
            try:
                return read_dates(self._present, self._file.notation.date_order)
            except DateError as error:
                row = pc.index(self._present, error.cell).as_py()
                raise self.fault(row, f"{error}{alternative}.") from None
        numbers = self.numbers(alternative)
        if (np.abs(numbers) >= _LARGEST_WHOLE).any():
            if pa.types.is_integer(kind):
                return self.cells
            if self.is_text or pa.types.is_decimal(kind):
                with suppress(pa.ArrowInvalid):
                    return (self._present if self.is_text else self.cells).cast(pa.int64())
        return numbers

    def matches(self, pattern: str) -> bool:
        """Whether any cell is text that matches the regular expression."""
        return self.is_text and bool(
            pc.any(pc.match_substring_regex(self._present, pattern)).as_py()
        )

    def numbers(self, alternative: str = "") -> np.ndarray:
        """The cells as float64, with NaN for missing ones.

        Otherwise raises an error that names the first bad cell, and adds the advice in
        `alternative`.
        """
        if self._parsed is not None:
            return self._parsed.values
        if not self.is_text:
            raise ValueError(
                f"{self._file.path}: column {self.name!r} has type {self.cells.type}. Convert it "
                f"to numbers{alternative}."
            )
        row = pc.index(pc.match_substring_regex(self._with_points(), _NUMERAL), False).as_py()
        if self._mostly(_FORMATTED_NUMERAL) or self._mostly(MEASURE):
            # Among formatted numbers, blame first a cell that is no value of any kind.
            is_value = pc.match_substring_regex(self._present, f"{_ANY_VALUE}|({MEASURE})")
            row = max(row, pc.index(is_value, False).as_py())
        cell = self._present[row]
        if pc.match_substring_regex(cell, DATE).as_py():
            raise self.fault(row, f"is a date. Convert it to numbers{alternative}.")
        other = "," if self._decimal == "." else "."
        advice = "Correct it"
        if pc.match_substring_regex(cell, MEASURE).as_py():
            advice = "Write the whole column in one unit"
        if pc.match_substring_regex(cell, _FORMATTED_NUMERAL).as_py():
            advice = "Write plain digits, without thousands separators or symbols"
            if other in cell.as_py() and self._decimal not in cell.as_py():
                advice = f"Give --decimal '{other}', or '{self._decimal}' if it marks thousands"
        raise self.fault(row, f"is not a number. {advice}{alternative}.")

    def labels(
        self,
        known: Collection[Label] = (),
        *,
        as_codes: bool = True,
        as_written: bool = True,
        required: bool = False,
    ) -> pa.ChunkedArray:
        """The cells as strings, or null. Another spelling of a `known` label becomes that label.

        With `as_codes`, a column of nothing but numerals is spelled as numbers would be. Unless
        `as_written`, a word that is typed in several ways gets its commonest spelling. Where
        every row is `required` to have a label, NA among names is one.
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
        places = pc.index_in(cells, distinct)
        if not self._file.is_typed:
            names = known or self._marks_that_are_names(labels, required)
            as_codes = as_codes and not known and self._plain_numbers is not None
            labels = [self._clean(each or "", names, as_codes) for each in labels]
        if known:
            labels = self._match(labels, known, places)
        elif not as_written:
            counts: Counter[str] = Counter()
            for label, count in zip(labels, np.bincount(places.to_numpy()).tolist(), strict=True):
                counts[label or ""] += count
            usual = usual_spellings(counts)
            labels = [usual.get(each or "", each) for each in labels]
        return pa.array(labels, pa.large_string()).take(places)

    def refuse(self, is_bad: np.ndarray, problem: str) -> None:
        """Raise `fault` for the first row in the boolean mask `is_bad`, if there is one."""
        if is_bad.any():
            raise self.fault(int(is_bad.argmax()), problem)

    def fault(self, row: int, problem: str) -> ValueError:
        """An error that names the file, line, cell and column, and ends with `problem`."""
        cell = self.cells[row].as_py()
        shown = "an empty cell" if cell in ("", None) else quote(str(cell))
        where = f"{self._file.path}, {self._file.locate(row)}"
        return ValueError(f"{where}: {shown} in column {self.name!r} {problem}")

    def _clean(self, label: str, known: Collection[Label], as_codes: bool) -> Label:
        if label and label in known:
            return label
        if (label := tidy(label)) in _MISSING:
            return None
        return plain_label(label, self._decimal) if as_codes else label

    def _marks_that_are_names(self, labels: list[Label], required: bool) -> Collection[str]:
        """The marks, such as NA, that in this column are labels and not missing values."""
        written = {tidy(each or "") for each in labels}
        others = {each.lower() for each in written.difference(_MISSING)}
        if self.are_numbers or others <= {"yes", "no"}:
            return ()
        return _NAMES_TOO if required or "" in written else ()

    def _match(
        self, labels: list[Label], known: Collection[Label], places: pa.ChunkedArray
    ) -> list[Label]:
        """Replace each unseen label by the known one that it is a spelling of, if any."""
        if all(each is None or each in known for each in labels):
            return labels
        exact, folded = defaultdict(list), defaultdict(list)
        for each in filter(None, known):
            exact[plain := plain_label(tidy(each))].append(each)
            folded[fold_label(plain)].append(each)
        # A spreadsheet drops leading zeros. Codes of one width show how many there were.
        widths = {len(each) for each in exact if each.isdigit()}
        width = widths.pop() if len(widths) == 1 else 0
        matched = list(labels)
        for place, label in enumerate(labels):
            if label and label not in known:
                plain = plain_label(tidy(label), self._decimal)
                padded = plain.zfill(width) if plain.isdigit() else plain
                same = exact.get(plain) or exact.get(padded) or folded.get(fold_label(plain), [])
                if len(same) > 1 and plain not in exact:
                    row = pc.index(places, place).as_py()
                    raise self.fault(row, f"could be any of {list_some(same)}. Spell it as one.")
                matched[place] = same[-1] if same else label
        return matched

    def refuse_codes_for_names(self, labels: pa.ChunkedArray, known: Collection[Label]) -> None:
        """Raise if all labels are numbers and training had only names: all would be unseen."""
        names, found = list(filter(None, known)), labels.unique().drop_null().to_pylist()
        if names and all(map(is_numeral, found)) and not any(map(is_numeral, names)):
            problem = f"is a number, but training had only names, such as {quote(names[0])}."
            self.refuse(labels.is_valid().to_numpy(), problem)

    def _mostly(self, pattern: str) -> bool:
        return (pc.mean(pc.match_substring_regex(self._present, pattern)).as_py() or 0) >= 0.5

    def _are_codes(self) -> bool:
        """Whether numerals name things, as 0501 does, or would lose digits as numbers."""
        if not self.matches(r"^(0\d+|\d{19,})$") or self.matches(r"\D"):
            return False
        distinct = pc.unique(self._present).drop_null()
        if pc.count_distinct(pc.filter(self.values(), self._present.is_valid())).as_py() < len(
            distinct
        ):
            return True
        # Months and hours are padded too, and so are serial numbers, whose order is all they say.
        return self.matches(_PADDED) and 2 * len(distinct) <= pc.count(self._present).as_py()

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
    def _parsed(self) -> Amounts | None:
        if not self.is_text:
            if not any(is_type(self.cells.type) for is_type in _NUMERIC_TYPES):
                return None
            return Amounts(self.cells.cast(pa.float64(), safe=False).to_numpy())
        if self._plain_numbers is not None:
            return Amounts(self._plain_numbers)
        if self._decimal == "," and self.matches(r"\.") and not self.matches(r"\..*[.,]"):
            return None  # 1.234 may have come from a file with decimal points
        return read_amounts(self._with_points(), self._file.notation.decimal is not None)

    @cached_property
    def _plain_numbers(self) -> np.ndarray | None:
        """The text's values, if it is all plain numerals or all truths."""
        try:
            return self._with_points().cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            truths = pc.index_in(pc.utf8_lower(self._present), pa.array(list(TRUTHS)))
            are_all = truths.null_count == self._present.null_count
            return truths.cast(pa.float64()).to_numpy() if are_all else None
