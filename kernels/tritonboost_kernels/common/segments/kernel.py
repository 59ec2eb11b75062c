"""Triton code for lists of nodes with their ranges of rows."""

import triton
import triton.language as tl

_PROBES = tl.constexpr(128)


@triton.jit
def find_segment(before_ptr, n_segments, position, gap):
    """The last segment that starts at or before `position`, with `gap` rows after each segment.

    The search probes 128 places at once, so up to 128 segments take a single step. It stays
    within the list even if the starts do not rise.
    """
    first = 0
    while n_segments > 1:
        stride = tl.cdiv(n_segments, _PROBES)
        step = tl.arange(0, _PROBES) * stride
        before = tl.load(before_ptr + first + step, step < n_segments)
        starts = before + (first + step).to(tl.int64) * gap
        is_passed = (step > 0) & (step < n_segments) & (starts <= position)
        skipped = tl.sum(is_passed.to(tl.int32)) * stride
        first += skipped
        n_segments = tl.minimum(stride, n_segments - skipped)
    return first


@triton.jit
def append_segments(segments, index, node, start, stop, mask, n_rows):
    """Write a block of segments at `index`, after `n_rows` earlier rows. Returns the new total."""
    length = tl.where(mask, stop - start, 0)
    tl.store(segments.node + index, node, mask)
    tl.store(segments.start + index, start, mask)
    tl.store(segments.stop + index, stop, mask)
    tl.store(segments.before + index, n_rows + tl.cumsum(length, 0) - length, mask)
    return n_rows + tl.sum(length)
