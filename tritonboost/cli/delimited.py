"""CSV and TSV as people save them. Every cell comes out as text.

Arrow parses the rows. Python's slower `csv` only finds the header, and the line of a fault.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tritonboost.cli.data_file import DataFile
from tritonboost.cli.spelling import describe_missing, plain_name, tidy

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
        """Fields with a name, not counting the first, which is empty above a row index."""
        return sum(map(bool, self.names[1:]))

    def is_empty(self, record: Sequence[str]) -> bool:
        # In a file of one column, "" is how a missing value is written.
        return not (any(map(str.strip, record)) or len(record) == len(self.names) == 1)


def read_delimited(path: Path, content: bytes, wanted: Sequence[str], decimal: str) -> DataFile:
    """The header is the row that has the `wanted` names. What lies above it is a title."""
    csv.field_size_limit(2**31 - 1)
    header = _find_header(path, content, wanted, decimal)
    cells = _parse(path, content, header)
    # An unclosed quote swallows the rows below it, and Arrow does not object.
    spans_lines = (pc.any(pc.match_substring_regex(each, "[\r\n]")) for each in cells.columns)
    if b'"' in content and any(each.as_py() for each in spans_lines):
        _check_rows(path, content, header)

    def locate(row: int) -> str:
        return f"line {next(islice(_rows(path, content, header), row, None))[0]}"

    filled = [pc.not_equal(pc.utf8_trim_whitespace(each), "") for each in cells.columns]
    n_gaps = 0
    if len(filled) > 1 and not pc.all(is_row := reduce(pc.or_, filled), min_count=0).as_py():
        cells, rows = cells.filter(is_row), pc.indices_nonzero(is_row)
        n_gaps = rows[-1].as_py() + 1 - len(rows) if len(rows) else 0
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
    return DataFile(path, cells.select(named), decimal, locate, n_gaps)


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
    if missing := [name for name in wanted if plain_name(name) not in found]:
        hint = "" if best.width else " Separate fields by commas, semicolons, tabs or |."
        raise ValueError(f"{path}: {describe_missing(missing, best.names)}{hint}")
    return best


def _parse(path: Path, content: bytes, header: _Header) -> pa.Table:
    start = sum(len(line.encode()) for line in islice(_lines(content), header.line))
    schema = pa.schema([(name, pa.string()) for name in header.names])
    if start == len(content):
        return pa.Table.from_batches([], schema)

    def judge_ragged(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(header.separator, "").strip() else "skip"

    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            read_options=pyarrow.csv.ReadOptions(
                column_names=header.names, block_size=_BLOCK_BYTES
            ),
            parse_options=pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                invalid_row_handler=judge_ragged,
            ),
            convert_options=pyarrow.csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid as error:
        _check_rows(path, content, header)
        raise ValueError(f"{path}: {error}") from None


def _check_rows(path: Path, content: bytes, header: _Header) -> None:
    for line, record in _rows(path, content, header, strict=True):
        if len(record) != len(header.names):
            raise ValueError(
                f"{path}, line {line}: the row has {len(record)} field(s), but the header on line "
                f"{header.line} has {len(header.names)}."
            )


def _rows(
    path: Path, content: bytes, header: _Header, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Below the header, each with the line on which it starts."""
    below = islice(_lines(content), header.line, None)
    reader, line = csv.reader(below, delimiter=header.separator, strict=strict), header.line + 1
    try:
        for record in reader:
            if not header.is_empty(record):
                yield line, record
            line = header.line + reader.line_num + 1
    except csv.Error:
        raise ValueError(f"{path}, line {line}: a quote does not close with its field.") from None


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
