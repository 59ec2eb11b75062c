"""Compressed files: read by their first bytes, and written by their names."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa


class _Codec(NamedTuple):
    signature: bytes  # a regular expression
    compress: Callable[[bytes], bytes]
    decompress: Callable[[bytes], bytes]


_CODECS = {
    ".gz": _Codec(rb"\x1f\x8b", partial(gzip.compress, compresslevel=6, mtime=0), gzip.decompress),
    ".bz2": _Codec(rb"BZh\d(1AY|\x17rE)", bz2.compress, bz2.decompress),
    ".xz": _Codec(rb"\xfd7zXZ", lzma.compress, lzma.decompress),
    ".zst": _Codec(
        rb"\x28\xb5\x2f\xfd",
        partial(pa.compress, codec="zstd", asbytes=True),
        lambda content: pa.input_stream(pa.py_buffer(content), "zstd").read(),
    ),
}
SUFFIXES = (*_CODECS, ".zip")
# RuntimeError is how `zipfile` refuses a password, or a method that it lacks.
_DAMAGE = (
    OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile,
)  # fmt: skip


def decompress(path: Path, content: bytes) -> bytes:
    """What a compressed file holds. Any other file's `content` is returned as it is."""
    try:
        if content.startswith(b"PK\x03\x04"):
            return _unzip(content)
        codecs = (each for each in _CODECS.values() if re.match(each.signature, content))
        return codec.decompress(content) if (codec := next(codecs, None)) else content
    except _DAMAGE as error:
        raise ValueError(f"{path} cannot be unpacked: {str(error).rstrip('.')}.") from None


def compress(path: Path, content: bytes) -> bytes:
    """The bytes to write to `path`, which are compressed if its suffix says so."""
    if (suffix := path.suffix.lower()) != ".zip":
        return _CODECS[suffix].compress(content) if suffix in _CODECS else content
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(path.stem, content)
    return packed.getvalue()


def _unzip(content: bytes) -> bytes:
    """The only file in an archive. A workbook is left packed, to be refused as what it is."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return content
        files = [each for each in names if not re.search(r"/$|^__MACOSX/|\.DS_Store$", each)]
        if len(files) != 1:
            raise ValueError(f"it holds {len(files)} files. Take out the one that you mean")
        return archive.read(files[0])
