"""From a path to its rows. Content tells the format, since `.txt` and pipes do not."""

import re
from pathlib import Path

import pyarrow as pa

from tritonboost.cli.compression import decompress
from tritonboost.cli.data_file import DataFile, Notation
from tritonboost.cli.decoding import as_utf8
from tritonboost.cli.delimited import read_delimited
from tritonboost.cli.signatures import refuse_other_formats
from tritonboost.data.columns import Columns

# After any comments and rows without features, a label and then `qid:` or a feature's number.
_SVMLIGHT = re.compile(
    rb"(?:\s++|#[^\r\n]*+|[-+.0-9eE]++(?=[ \t]*[\r\n#]))*+[-+.0-9eE]+[ \t]+(?:qid|[0-9]+):"
)


class InputFile:
    """A data file's bytes and format. It is read only once, so it may be a pipe."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, content = path, decompress(path, path.read_bytes())
        # A table of text may well start with a column PAR1, but then no such byte follows.
        self._is_parquet = content.startswith(b"PAR1\x15")
        self._content = content
        if not self._is_parquet:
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
    ) -> DataFile:
        """Parse the file, which must have the `wanted` columns and the named `features`.

        With `keep_gaps`, an empty row above others is a row of missing values.
        """
        if self.is_svmlight:
            from tritonboost.cli.svmlight import read_svmlight  # scikit-learn's is slow to import

            return read_svmlight(self.path, self._content, features)
        if self._is_parquet:
            return self._parse_parquet(notation)
        names = [*wanted, *((features and features.names) or ())]
        return read_delimited(self.path, self._content, names, notation, keep_gaps)

    def _parse_parquet(self, notation: Notation) -> DataFile:
        from pyarrow.parquet import ParquetFile

        try:
            cells = ParquetFile(pa.BufferReader(self._content)).read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.path} cannot be read as Parquet: {error}") from None
        # pandas stores its row index so.
        index = [name for name in cells.column_names if name.startswith("__index_level_")]
        return DataFile(self.path, cells.drop_columns(index), notation)
