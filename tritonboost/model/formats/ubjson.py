"""Universal Binary JSON, XGBoost's default format, read into what `json.loads` would give."""

from struct import calcsize, unpack
from typing import Any

from tritonboost.model.formats.fields import read_index, require

_NUMBERS = dict(zip("iUIlLdD", "bBhiqfd", strict=True))
_CONSTANTS = {"Z": None, "T": True, "F": False}


def is_ubjson(content: bytes) -> bool:
    """Whether the bytes start as a UBJSON object: a brace, then a marker that JSON never has."""
    return content[:2] in (b"{i", b"{U", b"{I", b"{l", b"{L", b"{#", b"{$")


def read_ubjson(content: bytes) -> Any:
    """Parse UBJSON into dicts, lists, strings and numbers."""
    return _Reader(content).value()


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._place = content, 0

    def value(self, kind: str = "") -> Any:
        kind = kind or self._marker()
        if kind in _NUMBERS:
            return self._numbers(kind, 1)[0]
        if kind in "[{":
            return self._container(kind == "{")
        if kind in "SC":
            return self._take(self._length() if kind == "S" else 1).decode()
        require(kind in _CONSTANTS, f"its UBJSON has a value of the unknown type {kind!r}")
        return _CONSTANTS[kind]

    def _container(self, has_keys: bool) -> Any:
        kind = self._marker() if self._skip(b"$") else ""
        count = self._length() if self._skip(b"#") else None
        require(kind not in _CONSTANTS, "its UBJSON has a list of values that take no room")
        if kind in _NUMBERS and count is not None and not has_keys:
            return self._numbers(kind, count)
        items: list[Any] = []
        while not (
            self._skip(b"}" if has_keys else b"]") if count is None else len(items) == count
        ):
            items.append((self.value("S"), self.value(kind)) if has_keys else self.value(kind))
        return dict(items) if has_keys else items

    def _numbers(self, kind: str, count: int) -> list[Any]:
        code = _NUMBERS[kind]
        return list(unpack(f">{count}{code}", self._take(count * calcsize(f">{code}"))))

    def _length(self) -> int:
        return read_index(self.value(), "a length", 2**63)

    def _marker(self) -> str:
        return chr(self._take(1)[0])

    def _skip(self, marker: bytes) -> bool:
        is_next = self._content.startswith(marker, self._place)
        self._place += is_next
        return is_next

    def _take(self, size: int) -> bytes:
        self._place += size
        require(self._place <= len(self._content), "it is cut short")
        return self._content[self._place - size : self._place]
