"""From a text file's bytes to UTF-8."""

import codecs
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path

_WESTERN = "windows-1252"
_RIVALS = (
    *(f"windows-{number}" for number in (1250, 1251, 1253, 1254, 1255, 1256, 1257)),
    "cp850", "cp874", "cp932", "cp949", "big5", "euc-jp", "gb18030", "koi8-r", "mac-roman",
)  # fmt: skip
# Windows-1252 is by far the commonest, so it needs only this share of the best confidence.
_LEAST_SHARE = 2 / 3
_SAMPLED_LINES = 10_000
# chardet knows prose, and takes these for other languages: a sign, as in "£", "°C" or "m²", and a
# word whose only accent closes it, as in "città" or "Tromsø". They are kept out of its sample.
_MISLEADING = re.compile(
    "[A-Za-z]?[€£¥§°±²³µ¼½¾\xd7][A-Za-z]?|[A-Za-z]*([b-df-hj-np-tv-z][àèìòùø]|ië)".encode(_WESTERN)
)


def as_utf8(path: Path, content: bytes, encoding: str | None) -> bytes:
    """Recode a file as UTF-8 without a byte-order mark. `encoding` is the user's, if named."""
    if encoding is None and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeError as error:
        if encoding is not None:
            raise ValueError(f"{path} is not in {encoding}: {error}.") from None
        text = _decode_western(path, content)
    if "\0" in text:
        raise ValueError(
            f"{path} is neither Parquet nor text. Save it as CSV in UTF-8, or if it is UTF-16 "
            "without a byte-order mark, give --encoding utf-16-le."
        )
    # On Windows, Python's `csv` ends lines with two CRs and an LF, unless told otherwise.
    return text.removeprefix("\ufeff").encode().replace(b"\r\r\n", b"\n")


def _decode_western(path: Path, content: bytes) -> str:
    """Decode a file as Windows-1252, unless its words read clearly better in another encoding.

    A table gives little to guess from, so that other encoding is only suggested.
    """
    import chardet  # files in UTF-8 need not wait for it

    # Words in ASCII are the same in all of these, and English ones would drown the evidence.
    lines = islice((each for each in content.splitlines() if not each.isascii()), _SAMPLED_LINES)
    words = dict.fromkeys(re.findall(rb"[A-Za-z\x80-\x9f\xa1-\xff]+", b" ".join(lines)))
    telling = [each for each in words if not each.isascii() and not _MISLEADING.fullmatch(each)]
    if mixed := [each for each in telling if each.decode(errors="ignore").encode() == each]:
        raise ValueError(
            f"{path} is partly in UTF-8, as in {mixed[0].decode()!r}, and partly not. Save all of "
            "it in UTF-8, or name its one encoding with --encoding."
        )
    sample = b" %b " % b" ".join(telling)
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=(_WESTERN, "utf-8", "ascii", *_RIVALS)
    )
    least = _LEAST_SHARE * guesses[0]["confidence"]
    likely = [each["encoding"] or _WESTERN for each in guesses if each["confidence"] >= least]
    with suppress(UnicodeError):
        if any(sample.decode(each, "replace") == sample.decode(_WESTERN) for each in likely):
            return content.decode(_WESTERN)
    examples = " or ".join(dict.fromkeys([_WESTERN, likely[0].lower()]))
    raise ValueError(
        f"{path} is neither Parquet nor text in UTF-8, and its bytes leave its encoding in doubt. "
        f"Name it with --encoding, such as {examples}, or save the file as CSV in UTF-8."
    )
