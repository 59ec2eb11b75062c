"""Arithmetic on four bytes at once, in the int32 *words* that hold them.

The portable histogram builds 64 bytes for each row and feature. A card has no instructions for
single bytes, so that is four times as fast in words. Tensors are (features, lines, words).
"""

import triton
import triton.language as tl

ONES = tl.constexpr(0x01010101)
TOP_BITS = tl.constexpr(~0x7F7F7F7F)


@triton.jit
def quarters(block):
    """The four quarters of `block`, (features, 1, rows). A word has a byte from each."""
    block = block.reshape(block.shape[0], 1, 2, 2, block.shape[2] // 4).permute(0, 1, 4, 2, 3)
    even, odd = tl.split(block)
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return first, second, third, fourth


@triton.jit
def pack(block):
    """The words that hold a `block` of uint8, (features, 1, rows)."""
    first, second, third, fourth = quarters(block.to(tl.int32))
    return first | second << 8 | third << 16 | fourth << 24


@triton.jit
def _exchange(low, high, SHIFT: tl.constexpr, MASK: tl.constexpr):
    difference = (low >> SHIFT ^ high) & MASK
    return low ^ difference << SHIFT, high ^ difference


@triton.jit
def pack_each_byte(block):
    """`pack` for each of the four bytes of an int32 `block`, from the lowest to the highest."""
    first, second, third, fourth = quarters(block)
    first, third = _exchange(first, third, 16, 0xFFFF)
    second, fourth = _exchange(second, fourth, 16, 0xFFFF)
    first, second = _exchange(first, second, 8, 0xFF00FF)
    third, fourth = _exchange(third, fourth, 8, 0xFF00FF)
    return first, second, third, fourth


@triton.jit
def fork(words, flags):
    """Twice the lines: `words` where the bits of `flags` are clear, then where they are set."""
    both = tl.join(words & ~flags, words & flags).permute(0, 3, 1, 2)
    return both.reshape(words.shape[0], 2 * words.shape[1], words.shape[2])


@triton.jit
def fork_twice(words, first, second):
    """`fork` by `first` and then by `second`. Two calls would lose the layout in Triton 3.9."""
    low, high = words & ~first, words & first
    four = tl.join(tl.join(low & ~second, high & ~second), tl.join(low & second, high & second))
    return four.permute(0, 4, 3, 1, 2).reshape(words.shape[0], 4 * words.shape[1], words.shape[2])


@triton.jit
def as_bytes(words):
    """The same bits as int8. This costs nothing, since tensor cores take their bytes in words."""
    even = tl.join(words.to(tl.int8), (words >> 16).to(tl.int8))
    odd = tl.join((words >> 8).to(tl.int8), (words >> 24).to(tl.int8))
    return tl.join(even, odd).reshape(words.shape[0], words.shape[1], 4 * words.shape[2])
