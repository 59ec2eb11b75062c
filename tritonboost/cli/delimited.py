"""CSV and TSV as people save them. Every cell comes out as text.

Arrow parses the rows. Python's slower `csv` only finds the header, and the line of a fault.
"""

import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tritonboost.cli.data_file import DataFile, Notation
from tritonboost.cli.spelling import describe_missing, is_numeral, list_some, plain_name, tidy
from tritonboost.cli.totals import find_totals

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_BLOCK_BYTES = 1 << 24  # Arrow cannot read a longer row


@dataclass(frozen=True, eq=False)
class _Header:
    names: list[str]
    separator: str
    line: int  # its last, counted from 1

    @property
    def width(self) -> int:
        """How many fields have a name, apart from the first, which is empty above a row index."""
        return sum(map(bool, self.names[1:]))

    def is_skipped(self, record: Sequence[str]) -> bool:
        """Whether `_parse` skips this row.

        In a file of one column, a blank line is missing data.
        """
        return not any(map(str.strip, record)) and len(self.names) not in (1, len(record))


def read_delimited(
    path: Path, content: bytes, wanted: Sequence[str], notation: Notation, keep_gaps: bool
) -> DataFile:
    """Parse UTF-8 CSV or TSV, without its row index and its rows of totals.

    The header is the row that has the `wanted` names, and what lies above it is a title. With
    `keep_gaps`, an empty row above others stays, as a row of missing values.
    """
    csv.field_size_limit(2**31 - 1)
    header = _find_header(path, content, wanted, notation.decimal or ".")
    cells = _parse(path, content, header)
    # An unclosed quote swallows the rows below it, and Arrow does not object.
    spans_lines = (pc.any(pc.match_substring_regex(each, "[\r\n]")) for each in cells.columns)
    if b'"' in content and any(each.as_py() for each in spans_lines):
        _check_rows(path, content, header)

    def locate(row: int) -> str:
        return f"line {next(islice(_rows(path, content, header), row, None))[0]}"

    filled = [pc.not_equal(pc.utf8_trim_whitespace(each), "") for each in cells.columns]
    # Without a name, the first column is the row index that pandas and R write.
    for place, name in enumerate(header.names):
        if place and not name and pc.any(filled[place]).as_py():
            row = pc.index(pc.not_equal(pc.utf8_trim_whitespace(cells[place]), ""), True).as_py()
            raise ValueError(
                f"{path}, {locate(row)}: field {place + 1} has a value, but the header on line "
                f"{header.line} has no name for it."
            )
    # pandas gives such an index this name when it saves the file once more.
    named = [place for place, name in enumerate(header.names) if name not in ("", "Unnamed: 0")]
    file = DataFile(path, cells, notation, is_typed=False, locate=locate)
    rows = _find_examples(file, reduce(pc.or_, filled).to_numpy(), keep_gaps)
    return replace(file, cells=cells.select(named)).take(rows)


def _find_examples(file: DataFile, is_filled: np.ndarray, keep_gaps: bool) -> np.ndarray:
    """The rows that are neither totals nor empty. `keep_gaps` drops only those at the end."""
    rows = np.flatnonzero(is_filled)
    is_total = find_totals(file.take(rows))
    examples, totals = rows[~is_total], rows[is_total]
    if keep_gaps:
        # Empty rows at the end are a spreadsheet's padding, unless there is nothing to pad.
        is_padded = len(totals) or (len(examples) and file.cells.num_columns > 1)
        examples = np.arange(examples.max() + 1 if is_padded else len(is_filled))
        totals = totals[totals >= len(examples)]
    if len(totals):
        more = f" and {len(totals) - 1:,} more" if len(totals) > 1 else ""
        warnings.warn(
            f"{file.path}: skipped {file.locate(int(totals[0]))}{more}, a summary of other rows.",
            stacklevel=1,
        )
    return examples


def _find_header(path: Path, content: bytes, wanted: Sequence[str], decimal: str) -> _Header:
    sought, candidates = set(map(plain_name, wanted)), []
    for separator in _SEPARATORS:
        reader = csv.reader(_lines(content), delimiter=separator)
        for record in islice(
            (each for each in reader if any(map(str.strip, each))), _HEADER_WITHIN
        ):
            candidates.append(_Header(list(map(tidy, record)), separator, reader.line_num))
    if not candidates:
        raise ValueError(f"{path} is empty.")

    @cache
    def count_found(row: _Header) -> int:
        return len(sought.intersection(map(plain_name, set(row.names))))

    def likelihood(row: _Header) -> tuple[int, ...]:
        # A title may hold a wanted name too, but it fills fewer fields. Decimal commas fill more.
        return count_found(row), row.width > 0 and row.separator != decimal, row.width, -row.line

    best = max(candidates, key=likelihood)
    # What recurs below a full row is a value, as when a class is mistaken for the target's name.
    rows = [row for row in candidates if row.separator == best.separator]
    if sum(count_found(row) == count_found(best) for row in rows if row.line >= best.line) > 1:
        best = next(row for row in rows if row.width >= best.width)
    found = set(map(plain_name, best.names))
    missing = [name for name in wanted if plain_name(name) not in found]
    widest = max(len(row.names) for row in rows)
    first, *below = (row for row in rows if len(row.names) == widest)
    if _is_data(first, below) and (missing or _is_value(best, sought, rows)):
        raise ValueError(
            f"{path} has no header: line {first.line} holds values, {list_some(first.names, 3)}. "
            "Add a line of column names above it."
        )
    if missing:
        hint = "" if best.width else " Separate fields by commas, semicolons, tabs or |."
        raise ValueError(f"{path}: {describe_missing(missing, best.names)}{hint}")
    return best


def _is_data(row: _Header, below: Sequence[_Header]) -> bool:
    """Whether half its fields are numbers or recur in their columns, as names do not."""
    if row.names == list(map(str, range(len(row.names)))):  # as pandas names an array's columns
        return False
    for place, name in enumerate(row.names):
        is_word = name not in ("", "?", "NA", "NaN", "nan") and not is_numeral(name)
        if is_word and below and all(is_numeral(other.names[place]) for other in below):
            return False  # above nothing but numbers, it is their name
    are_values = [
        is_numeral(name) or any(other.names[place] == name for other in below)
        for place, name in enumerate(row.names)
        if name
    ]
    return 2 * sum(are_values) >= len(are_values)


def _is_value(row: _Header, sought: set[str], rows: Sequence[_Header]) -> bool:
    """Whether the names that were found in `row` are values that happen to be spelled so."""
    others = [each for each in rows if each is not row and len(each.names) == len(row.names)]
    places = [place for place, name in enumerate(row.names) if plain_name(name) in sought]
    if not places or not _is_data(row, others):
        return False
    return any(each.line < row.line for each in others) or all(
        any(each.names[place] == row.names[place] for each in others) for place in places
    )


def _parse(path: Path, content: bytes, header: _Header) -> pa.Table:
    start = sum(len(line.encode()) for line in islice(_lines(content), header.line))
    schema = pa.schema([(name, pa.string()) for name in header.names])
    # Blank lines at the end are no rows, even in one column.
    end = len(content.rstrip(b"\r\n")) if len(header.names) == 1 else len(content)
    if start >= end:
        return pa.Table.from_batches([], schema)

    def judge_ragged(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(header.separator, "").strip() else "skip"

    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:end]),
            read_options=pyarrow.csv.ReadOptions(
                column_names=header.names, block_size=_BLOCK_BYTES
            ),
            parse_options=pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=len(header.names) > 1,
                invalid_row_handler=judge_ragged,
            ),
            convert_options=pyarrow.csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid as error:
        _check_rows(path, content, header)
        raise ValueError(f"{path}: {error}") from None


def _check_rows(path: Path, content: bytes, header: _Header) -> None:
    for line, record in _rows(path, content, header, strict=True):
        if record and len(record) != len(header.names):
            raise ValueError(
                f"{path}, line {line}: the row has {len(record)} field(s), but the header on line "
                f"{header.line} has {len(header.names)}."
            )


def _rows(
    path: Path, content: bytes, header: _Header, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row below the header, as the line on which it starts and its fields."""
    below = islice(_lines(content), header.line, None)
    reader, line = csv.reader(below, delimiter=header.separator, strict=strict), header.line + 1
    try:
        for record in reader:
            if not header.is_skipped(record):
                yield line, record
            line = header.line + reader.line_num + 1
    except csv.Error:
        raise ValueError(f"{path}, line {line}: a quote does not close with its field.") from None


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
