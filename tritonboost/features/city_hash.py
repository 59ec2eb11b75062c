"""CatBoost's code for a label: the low half of version 1 of Pike and Alakuijala's CityHash64.

Later versions, which the packages of that name provide, give other numbers.
"""

from functools import lru_cache
from struct import unpack_from

_WORD = 2**64 - 1
_K0, _K1 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273
_K2, _K3 = 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_FOLD = 0x9DDFEA08EB382D69


@lru_cache(1 << 16)  # each block of rows asks again
def hash_label(label: str) -> int:
    """CatBoost's hash of a label's UTF-8 bytes, as a signed 32-bit integer."""
    text = label.encode(errors="surrogatepass")
    size = len(text)
    method = _short if size <= 16 else _medium if size <= 32 else _long if size <= 64 else _chunked
    return (method(text, size) + 2**31) % 2**32 - 2**31


# Sums and products may outgrow 64 bits. They are cut back wherever bits move to the right.
def _rotate_right(value: int, by: int) -> int:
    value &= _WORD
    return value >> by | value << (64 - by) & _WORD


def _shift_mix(value: int) -> int:
    value &= _WORD
    return value ^ value >> 47


def _fold(low: int, high: int) -> int:
    return _shift_mix((high ^ _shift_mix((low ^ high) * _FOLD)) * _FOLD) * _FOLD & _WORD


def _words(text: bytes, start: int, count: int) -> tuple[int, ...]:
    return unpack_from(f"<{count}Q", text, start)


def _short(text: bytes, size: int) -> int:
    width = 8 if size > 8 else 4
    head, tail = (int.from_bytes(part, "little") for part in (text[:width], text[-width:]))
    if size > 8:
        return _fold(head, _rotate_right(tail + size, size)) ^ tail
    if size >= 4:
        return _fold(size + 8 * head, tail)
    if size:
        return (
            _shift_mix((text[0] + 256 * text[size // 2]) * _K2 ^ (size + 4 * text[-1]) * _K3) * _K2
        )
    return _K2


def _medium(text: bytes, size: int) -> int:
    (first, second), (penultimate, last) = _words(text, 0, 2), _words(text, -16, 2)
    return _fold(
        _rotate_right(first * _K1 - second, 43) + _rotate_right(last * _K2, 30) + penultimate * _K0,
        first * _K1 + _rotate_right(second ^ _K3, 20) - last * _K2 + size,
    )


def _long(text: bytes, size: int) -> int:
    def half(seed: int, second: int, third: int, fourth: int) -> tuple[int, int]:
        total = seed + second + third
        turned = (
            _rotate_right(seed + fourth, 52)
            + _rotate_right(seed, 37)
            + _rotate_right(seed + second, 7)
        )
        return total + fourth, turned + _rotate_right(total, 31)

    head, tail = _words(text, 0, 4), _words(text, -32, 4)
    front = half(head[0] + (size + tail[2]) * _K0, *head[1:])
    back = half(head[2] + tail[0], *tail[1:])
    mixed = _shift_mix((front[0] + back[1]) * _K2 + (back[0] + front[1]) * _K0)
    return _shift_mix(mixed * _K0 + front[1]) * _K2


def _chunked(text: bytes, size: int) -> int:
    def absorb(start: int, low: int, high: int) -> tuple[int, int]:
        first, second, third, fourth = _words(text, start, 4)
        total = low + first + second + third
        turned = _rotate_right(high + low + first + fourth, 21) + _rotate_right(total, 44)
        return (total + fourth) & _WORD, (turned + low + first) & _WORD

    tail = _words(text, -64, 8)
    front, back = absorb(-64, size, tail[6] ^ _K1), absorb(-32, size * _K1, _K0)
    z = (tail[1] ^ _K0) + _shift_mix(front[1]) * _K1
    x = _rotate_right(z + _words(text, 0, 1)[0], 39) * _K1
    y = _rotate_right(tail[6] ^ _K1, 33) * _K1
    for start in range(0, size - 64, 64):
        chunk = _words(text, start, 8)
        x, y, z = (
            _rotate_right(z ^ back[0], 33),
            _rotate_right(y + front[1] + chunk[6], 42) * _K1 ^ front[0],
            _rotate_right(x + y + front[0] + chunk[2], 37) * _K1 ^ back[1],
        )
        front, back = absorb(start, front[1] * _K1, z + back[0]), absorb(start + 32, x + back[1], y)
    return _fold(_fold(front[0], back[0]) + _shift_mix(y) * _K1 + z, _fold(front[1], back[1]) + x)
