"""Triton code for moving a block of neighbouring elements, 16 bytes at a time where that is legal.

`tuned` tells the compiler nothing of addresses, so each block tests its own.
"""

import triton
import triton.language as tl


@triton.jit
def _is_whole(block_ptr, n_left, BLOCK: tl.constexpr):
    return (n_left >= BLOCK) & (block_ptr.to(tl.int64) & 15 == 0)


@triton.jit
def load_block(block_ptr, n_left, BLOCK: tl.constexpr):
    """`BLOCK` elements from `block_ptr` on, with zeros after the first `n_left`."""
    index = tl.arange(0, BLOCK)
    if _is_whole(block_ptr, n_left, BLOCK):
        values = tl.load(tl.multiple_of(block_ptr + index, 16))
    else:
        values = tl.load(block_ptr + index, index < n_left, 0)
    return values


@triton.jit
def store_block(block_ptr, n_left, values):
    """Store at most `n_left` of `values` from `block_ptr` on."""
    index = tl.arange(0, values.shape[0])
    if _is_whole(block_ptr, n_left, values.shape[0]):
        tl.store(tl.multiple_of(block_ptr + index, 16), values)
    else:
        tl.store(block_ptr + index, values, index < n_left)
