"""From a text file's bytes to UTF-8."""

from contextlib import suppress
from pathlib import Path

_WESTERN = "windows-1252"


def as_utf8(path: Path, content: bytes, encoding: str | None) -> bytes:
    """Recode a file as UTF-8 without a byte-order mark. `encoding` is the user's, if named."""
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeError as error:
        if encoding is not None:
            raise ValueError(f"{path} is not in {encoding}: {error}.") from None
        text = _decode_unnamed(path, content)
    if "\0" in text:
        raise ValueError(
            f"{path} is neither Parquet nor text. Save it as CSV in UTF-8, or if it is UTF-16 "
            "without a byte-order mark, give --encoding utf-16-le."
        )
    # On Windows, Python's `csv` ends lines with two CRs and an LF, unless told otherwise.
    return text.removeprefix("\ufeff").encode().replace(b"\r\r\n", b"\n")


def _decode_unnamed(path: Path, content: bytes) -> str:
    """Decode a file that is not UTF-8 and whose encoding was not named.

    A table gives little to guess from, so a guess may only confirm Windows-1252 or UTF-16.
    """
    import chardet  # files in UTF-8 need not wait for it

    # It reads only the start of what it is given, and lines of ASCII tell it nothing.
    telling = b"\n".join(line for line in content.splitlines() if not line.isascii())
    guess = chardet.detect(telling, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    guess = (guess or _WESTERN).lower()
    with suppress(UnicodeError):
        text = content.decode(guess)
        if guess.startswith("utf") or text == content.decode(_WESTERN):
            return text
    examples = " or ".join(dict.fromkeys([_WESTERN, guess]))
    raise ValueError(
        f"{path} is neither Parquet nor text in UTF-8, and its bytes leave its encoding in doubt. "
        f"Name it with --encoding, such as {examples}, or save the file as CSV in UTF-8."
    )
