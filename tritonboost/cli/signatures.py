"""Formats that no command reads, known by their first bytes so that the error can name them."""

import re
from pathlib import Path

_SIGNATURES = {
    "an Excel workbook or another office document": rb"PK\x03\x04",
    "an Excel workbook": rb"\xd0\xcf\x11\xe0",
    "compressed twice": rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "a tar, 7z or RAR archive": rb"(?s).{257}ustar[\0 ]{1,2}[0\0]|7z\xbc\xaf|Rar!\x1a",
    "an Arrow or Feather file": rb"ARROW1\0",
    "a NumPy array": rb"\x93NUMPY",
    "an HDF5 file": rb"\x89HDF",
    "a pickle": rb"\x80[\x02-\x05]",
    "an SQLite database": rb"SQLite format 3\0",
    "in ARFF": rb"(?i)(?:\s++|%[^\r\n]*+)*+@relation\s",
    "in JSON": rb'\s*(?:\[\s*)?\{\s*"|\s*\[\s*\[',
    "in HTML or XML": rb"(?i)\s*<(?:\?xml|!doctype|html|table)\b",
}


def refuse_other_formats(path: Path, content: bytes) -> None:
    """Raise an error that names the format, if the file starts like one that is not read."""
    for what, signature in _SIGNATURES.items():
        if re.match(signature, content):
            is_packed = what.startswith(("compressed", "a tar"))
            advice = "Unpack it" if is_packed else "Save the table as CSV or Parquet"
            raise ValueError(f"{path} is {what}, which cannot be read. {advice}.")
