"""Triton code for noticing wrong arguments.

A *fault* is an int32 (1,) that a kernel sets to 1 if an argument is out of range. Such a kernel
stays inside its arrays whatever they hold, and `plain.arrays.Arrays.watch` then names the argument.
References get only valid arguments, and leave the fault alone.
"""

import triton
import triton.language as tl

_BLOCK_SEGMENTS = tl.constexpr(128)


@triton.jit
def flag(fault_ptr, is_wrong):
    """Set the fault if any element of `is_wrong` is true."""
    tl.store(fault_ptr + tl.zeros_like(is_wrong).to(tl.int32), 1, is_wrong)


@triton.jit
def load_offset(offset_ptr, n_rows):
    """An offset as int32, clipped to the rows in case it is wrong."""
    return tl.minimum(tl.maximum(tl.load(offset_ptr), 0), n_rows).to(tl.int32)


@triton.jit
def check_offsets(offsets_ptr, n_segments, n_rows, fault_ptr):
    """Flag offsets that do not rise from 0 to `n_rows`. All programs share the work."""
    stride = tl.num_programs(0) * _BLOCK_SEGMENTS
    for first in range(tl.program_id(0) * _BLOCK_SEGMENTS, n_segments, stride):
        segment = tl.minimum(first + tl.arange(0, _BLOCK_SEGMENTS), n_segments - 1)
        start, stop = tl.load(offsets_ptr + segment), tl.load(offsets_ptr + segment + 1)
        is_loose = ((segment == 0) & (start != 0)) | (
            (segment == n_segments - 1) & (stop != n_rows)
        )
        flag(fault_ptr, is_loose | (stop < start))
