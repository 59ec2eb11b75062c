"""Universal Binary JSON, XGBoost's default format, to and from what `json.loads` would give."""

from struct import calcsize, pack, unpack
from typing import Any

from tritonboost.model.formats.fields import read_index, require

_NUMBERS = dict(zip("iUIlLdD", "bBhiqfd", strict=True))
_CONSTANTS = {"Z": None, "T": True, "F": False}
_TYPED_LISTS = {
    "d": ["base_weights", "leaf_weights", "loss_changes", "split_conditions", "sum_hessian"],
    "l": [
        "left_children", "right_children", "parents", "split_indices", "categories",
        "categories_nodes", "offsets", "feature_segments", "sorted_idx",
    ],
    "L": ["categories_segments", "categories_sizes", "numbers"],
    "U": ["default_left", "split_type"],
    "i": ["values"],
}  # fmt: skip
_LIST_TYPES = {key: kind for kind, keys in _TYPED_LISTS.items() for key in keys}


def is_ubjson(content: bytes) -> bool:
    """Whether the bytes start as a UBJSON object: a brace, then a marker that JSON never has."""
    return content[:2] in (b"{i", b"{U", b"{I", b"{l", b"{L", b"{#", b"{$")


def read_ubjson(content: bytes) -> Any:
    """Parse UBJSON into dicts, lists, strings and numbers."""
    return _Reader(content).value()


def write_ubjson(value: Any, key: str = "") -> bytes:
    """Dictionaries, lists, strings and whole numbers. `key` is the one that `value` stands under.

    XGBoost reads each list of numbers only in the type that it would have written.
    """
    if isinstance(value, str):
        return b"S" + _write_text(value)
    if isinstance(value, int):
        return b"L" + pack(">q", value)
    if isinstance(value, dict):
        # A column's categories are numbers if it names their type, and else the bytes of strings.
        keys = {"values": "numbers"} if "type" in value else {}
        items = (_write_text(n) + write_ubjson(own, keys.get(n) or n) for n, own in value.items())
        return b"{" + b"".join(items) + b"}"
    count = b"#" + write_ubjson(len(value))
    if kind := _LIST_TYPES.get(key):
        return b"[$" + kind.encode() + count + pack(f">{len(value)}{_NUMBERS[kind]}", *value)
    return b"[" + count + b"".join(map(write_ubjson, value))


def _write_text(text: str) -> bytes:
    return write_ubjson(len(encoded := text.encode())) + encoded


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
