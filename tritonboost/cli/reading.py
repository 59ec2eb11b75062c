"""From a path to its rows. Content tells the format, since `.txt` and pipes do not."""

import codecs
import re
from pathlib import Path

import pyarrow as pa

from tritonboost.cli.data_file import DataFile
from tritonboost.cli.delimited import read_delimited
from tritonboost.data.columns import Columns

# After any comments and rows without features, a label and then `qid:` or a feature's number.
_SVMLIGHT = re.compile(
    rb"(?:\s++|#[^\r\n]*+|[-+.0-9eE]++(?=[ \t]*[\r\n#]))*+[-+.0-9eE]+[ \t]+(?:qid|[0-9]+):"
)


class InputFile:
    """Its bytes are read once, so it may be a pipe."""

    def __init__(self, path: Path) -> None:
        self.path, self._content = path, path.read_bytes().removeprefix(codecs.BOM_UTF8)
        if not self._content or self._content.isspace():
            raise ValueError(f"{path} is empty.")
        self.is_svmlight = _SVMLIGHT.match(self._content) is not None

    def parse(self, wanted: list[str], features: Columns | None, decimal: str) -> DataFile:
        """It must have the `wanted` columns, and those of `features` if these have names."""
        if self.is_svmlight:
            from tritonboost.cli.svmlight import read_svmlight  # scikit-learn's is slow to import

            return read_svmlight(self.path, self._content, features)
        # A table of text may well start with a column PAR1, but then no such byte follows.
        if self._content.startswith(b"PAR1\x15"):
            return self._parse_parquet()
        names = [*wanted, *((features and features.names) or ())]
        try:
            return read_delimited(self.path, self._content, names, decimal)
        except UnicodeDecodeError:
            raise ValueError(
                f"{self.path} is neither Parquet nor text in UTF-8. Unpack it, or save it as CSV "
                "in that encoding."
            ) from None

    def _parse_parquet(self) -> DataFile:
        from pyarrow.parquet import ParquetFile

        try:
            cells = ParquetFile(pa.BufferReader(self._content)).read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.path} cannot be read as Parquet: {error}") from None
        index = [name for name in cells.column_names if name.startswith("__index_level_")]
        return DataFile(self.path, cells.drop_columns(index))  # pandas stores its row index so
