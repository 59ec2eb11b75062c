"""A Parquet file, or a folder of them, whose columns or batches are read as they are needed."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# A table of text may well start with a column PAR1, but then no such byte follows.
SIGNATURE = b"PAR1\x15"
_LARGEST_WHOLE = 2**53  # float64 tells no larger integers apart
_BATCH_CELLS, _LEAST_BATCH_ROWS = 1 << 22, 1024
_BUFFER_BYTES = 1 << 16  # for each column, which would otherwise be read a row group at a time
_AS_STORED = (
    pa.types.is_temporal, pa.types.is_boolean, pa.types.is_float32, pa.types.is_int8,
    pa.types.is_uint8, pa.types.is_int16, pa.types.is_uint16,
)  # fmt: skip


def list_files(folder: Path) -> list[Path]:
    """A folder's Parquet files at any depth, by name. Writers' own start with `_` or a dot."""
    return sorted(
        each
        for each in folder.rglob("*.parquet")
        if each.is_file() and not any(part[0] in "._" for part in each.relative_to(folder).parts)
    )


class ParquetTable:
    """The rows of some Parquet files in turn. pandas' row index is left out."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """`content` is the file's, if it came from a pipe or was compressed."""
        self._path, self._content = path, content
        self._files = list_files(path) if path.is_dir() else [path]
        if not self._files:
            raise ValueError(f"{path} is a folder without files that end in .parquet.")
        if path.is_dir() and (nested := [each for each in self._files if each.parent != path]):
            raise ValueError(f"{nested[0]} is in a subfolder. Put all Parquet files in {path}.")
        schemas, sizes = [], []
        for file in self._files:
            with self._open(file) as opened:
                schemas.append(pa.schema(filter(_is_data, opened.schema_arrow)))
                sizes.append(opened.metadata.num_rows)
        self.schema, self._bounds = self._unify(schemas), [0, *accumulate(sizes)]
        self.n_rows = self._bounds[-1]
        self._batch_types: dict[str, pa.DataType | None] = {}

    def locate(self, row: int) -> str:
        """Where a row is, for messages."""
        index = bisect(self._bounds, row) - 1
        file = self._files[index]
        return f"row {row - self._bounds[index] + 1}" + f" of {file.name}" * (file != self._path)

    def read(self, name: str | None = None) -> pa.Table:
        """All rows of one column, or of all."""
        names, tables = None if name is None else [name], []
        for file in self._files:
            with self._open(file) as opened:
                tables.append(self._conform(opened.read(names), names))
        return pa.concat_tables(tables)

    def read_batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """All rows of some columns, a few at a time."""
        n_rows = max(_BATCH_CELLS // len(names), _LEAST_BATCH_ROWS)
        for file in self._files:
            with self._open(file) as opened:
                for batch in opened.iter_batches(n_rows, columns=names):
                    yield self._conform(pa.table(batch), names)

    def choose_batch_type(self, name: str) -> pa.DataType | None:
        """The type in which a column's batches are what `Column.values` gives of the whole.

        None for text and the like, whose reading depends on all of the column.
        """
        if name not in self._batch_types:
            self._batch_types[name] = self._find_batch_type(name)
        return self._batch_types[name]

    def _find_batch_type(self, name: str) -> pa.DataType | None:
        kind = self.schema.field(name).type
        if any(is_type(kind) for is_type in _AS_STORED):
            return kind
        if pa.types.is_floating(kind):
            return pa.float64()
        if not (pa.types.is_integer(kind) or pa.types.is_decimal(kind)):
            return None
        if kind.bit_width > 32 and any(map(_has_large_numbers, self.read_batches([name]))):
            return kind if pa.types.is_integer(kind) else None
        return pa.float64()

    @contextmanager
    def _open(self, file: Path) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        source = file if self._content is None else pa.BufferReader(self._content)
        try:
            with ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False) as opened:
                yield opened
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError):
                raise
            raise ValueError(f"{file} cannot be read as Parquet: {error}") from None

    def _unify(self, schemas: list[pa.Schema]) -> pa.Schema:
        """Types that hold every file's: a column of integers may be of floats in another."""
        for file, schema in zip(self._files, schemas, strict=True):
            if others := sorted({*schema.names} ^ {*schemas[0].names}):
                raise ValueError(f"Of {self._files[0]} and {file}, only one has {others[0]!r}.")
        if all(each.equals(schemas[0]) for each in schemas):
            return schemas[0]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"The files of {self._path} differ in a column: {error}") from None

    def _conform(self, table: pa.Table, names: Sequence[str] | None) -> pa.Table:
        schema = self.schema if names is None else pa.schema(map(self.schema.field, names))
        table = table if table.column_names == schema.names else table.select(schema.names)
        return table if table.schema.equals(schema) else table.cast(schema)


def _is_data(field: pa.Field) -> bool:
    return not field.name.startswith("__index_level_")


def _has_large_numbers(batch: pa.Table) -> bool:
    ends = pc.min_max(batch.column(0)).as_py().values()
    return any(abs(each or 0) >= _LARGEST_WHOLE for each in ends)
