"""From a path to its rows. Content tells the format, since `.txt` and pipes do not."""

import re
from pathlib import Path

import pyarrow as pa

from tritonboost.cli.compression import decompress
from tritonboost.cli.data_file import DataFile, Notation
from tritonboost.cli.decoding import as_utf8
from tritonboost.cli.delimited import read_delimited
from tritonboost.cli.parquet import SIGNATURE, ParquetTable
from tritonboost.cli.signatures import refuse_other_formats
from tritonboost.data.columns import Columns

# After any comments and rows without features, a label and then `qid:` or a feature's number.
_SVMLIGHT = re.compile(
    rb"(?:\s++|#[^\r\n]*+|[-+.0-9eE]++(?=[ \t]*[\r\n#]))*+[-+.0-9eE]+[ \t]+(?:qid|[0-9]+):"
)


class InputFile:
    """A data file's format, and its bytes. They are read only once, so it may be a pipe.

    Plain Parquet files, and folders of them, are left on disk.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.is_svmlight = path, False
        self._parquet: ParquetTable | None = None
        if path.is_dir() or _is_parquet_on_disk(path):
            self._parquet = ParquetTable(path)
            return
        if (content := decompress(path, path.read_bytes())).startswith(SIGNATURE):
            self._parquet = ParquetTable(path, content)
            return
        refuse_other_formats(path, content)
        self._content = as_utf8(path, content, encoding)
        refuse_other_formats(path, self._content)  # in UTF-16, those of text show only now
        if not self._content or self._content.isspace():
            raise ValueError(f"{path} is empty.")
        self.is_svmlight = _SVMLIGHT.match(self._content) is not None

    def parse(
        self,
        wanted: list[str],
        features: Columns | None,
        notation: Notation,
        *,
        keep_gaps: bool = False,
        streams: bool = False,
    ) -> DataFile:
        """Parse the file, which must have the `wanted` columns and the named `features`.

        With `keep_gaps`, an empty row above others is a row of missing values. With `streams`,
        Parquet's columns are not read until they are asked for.
        """
        if self.is_svmlight:
            from tritonboost.cli.svmlight import read_svmlight  # scikit-learn's is slow to import

            return read_svmlight(self.path, self._content, features)
        if (table := self._parquet) is not None:
            if not streams:
                return DataFile(self.path, table.read(), notation, locate=table.locate)
            cells = pa.table([pa.nulls(table.n_rows)] * len(table.schema), table.schema.names)
            return DataFile(self.path, cells, notation, locate=table.locate, parquet=table)
        names = [*wanted, *((features and features.names) or ())]
        return read_delimited(self.path, self._content, names, notation, keep_gaps)


def _is_parquet_on_disk(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE
