"""Numba code for sampling rows and rounding their gradients. Each thread takes a range of rows."""

import numpy as np
from numba import int32, int64, uint64

from tritonboost_kernels.common.fixed_point.compiled import scale_for
from tritonboost_kernels.common.hashing.compiled import random_bits
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.cpu.compiling import compiled, internal
from tritonboost_kernels.cpu.intrinsics import atomic_add, empty, zeros
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.records import NOISE_BITS, PLANE_BITS, Gradients, RandomStream

_BLOCK_ROWS = 1024
_NO_UNITS, _NO_PAIRS = np.zeros(0, np.int32), np.zeros((0, 0), np.int32)
_NO_WIDE = np.zeros((0, 0, 2), np.int64)


@internal
def _sample(key, first_unit, units, share, is_sampled):
    """Mark a block's rows with 1 or 0, and count the former."""
    count = 0
    for row in range(len(is_sampled)):
        unit = units[row] if len(units) else first_unit + row
        is_sampled[row] = random_bits(key, unit) >> 2 < share
        count += is_sampled[row]
    return count


@internal
def _round(values, scale, noise, shift, is_sampled, bits, rounded):
    """Round with the random bits of `noise` from `shift` on, and return the sum."""
    scale, most, total = scale * (1 << NOISE_BITS), (1 << bits) - 1, 0
    if scale != scale:
        rounded[:] = 0
    elif bits <= PLANE_BITS:  # a vector of floats converts only to int32
        for row in range(len(is_sampled)):
            rounded[row] = int32(values[row] * scale)
    else:
        for row in range(len(is_sampled)):
            rounded[row] = int64(values[row] * scale)
    for row in range(len(is_sampled)):
        fixed = rounded[row] + (noise[row] >> shift & (1 << NOISE_BITS) - 1) >> NOISE_BITS
        rounded[row] = min(fixed, most) if is_sampled[row] else 0
        total += rounded[row]
    return total


@internal
def _round_blocks(
    task, n_tasks, derivatives, keys, first_rows, units, share, first_output, bits, by_row, entries,
    pairs, wide, scales, totals, n_listed,
):  # fmt: skip
    n_rows, marks = derivatives.shape[2], empty(_BLOCK_ROWS, np.uint8)
    noise, rounded = empty(_BLOCK_ROWS, np.uint32), empty((2, _BLOCK_ROWS), np.int64)
    packed, stop = empty(_BLOCK_ROWS, np.int32), n_rows * (task + 1) // n_tasks
    marks[:] = 1
    is_in_place = len(pairs) > 0 or by_row  # else only the sampled rows are listed
    for first in range(n_rows * task // n_tasks, stop, _BLOCK_ROWS):
        size = count = min(stop - first, _BLOCK_ROWS)
        is_sampled = marks[:size]
        if share < EVERY_ROW:
            count = _sample(keys[1], first_rows[1] + first, units[first:], share, is_sampled)
        before = atomic_add(n_listed, 0, 0, size if is_in_place else count)
        for tree in range(len(derivatives)):
            key = random_bits(keys[0], first_output + tree)
            for row in range(size):
                noise[row] = random_bits(key, first_rows[0] + first + row)
            for part in range(2):
                values, shift = derivatives[tree, part, first:], NOISE_BITS * (1 - part)
                own = rounded[part]
                total = _round(values, scales[tree, part], noise, shift, is_sampled, bits, own)
                atomic_add(totals, tree, part, total)

            upper = pairs[tree, first:] if len(pairs) else packed
            if len(wide):
                own_wide = wide[tree, first:]
                for row in range(size):
                    upper[row] = is_sampled[row]
                    if is_in_place or is_sampled[row]:
                        own_wide[row, 0], own_wide[row, 1] = rounded[0, row], rounded[1, row]
            else:
                for row in range(size):
                    upper[row] = rounded[0, row] << 16 | rounded[1, row] & 0xFFFF
            place = uint64(first if by_row or share >= EVERY_ROW else before)
            for row in range(0 if len(pairs) else size):
                if by_row or is_sampled[row]:
                    entries[tree, place] = int64(upper[row]) << 32 | (0 if by_row else first + row)
                    place += uint64(1)


@compiled
def _round_gradients(
    team, derivatives, maxima, keys, round_numbers, first_rows, units, share, first_output, bits,
    by_row, entries, pairs, wide, scales, totals, n_sampled,
):  # fmt: skip
    for tree in range(len(maxima)):
        for part in range(2):
            scales[tree, part], totals[tree, part] = scale_for(maxima[tree, part], bits), 0
    round_keys = (
        random_bits(keys[0], round_numbers[0][0]),
        random_bits(keys[1], round_numbers[1][0]),
    )
    n_listed = zeros((1, 1), np.int64)
    run_tasks(team, _round_blocks, count_tasks(team, derivatives.size, 8000), (
        derivatives, round_keys, first_rows, units, share, first_output, bits, by_row, entries,
        pairs, wide, scales, totals, n_listed,
    ))  # fmt: skip
    n_sampled[:] = n_listed[0, 0]


def round_gradients(
    derivatives: np.ndarray,
    maxima: np.ndarray,
    rounding: RandomStream,
    sampling: RandomStream,
    share: int | None,
    first_output: int,
    bits: int,
    gradients: Gradients,
    *,
    by_row: bool = False,
) -> None:
    """Sample the rows, and round their gradients and hessians to integers; see the reference."""
    entries, pairs, wide, scales, totals, n_sampled = gradients
    _round_gradients(
        current_team(), derivatives, maxima, (rounding.key, sampling.key),
        (rounding.round_number, sampling.round_number), (rounding.first_row, sampling.first_row),
        _NO_UNITS if sampling.units is None else sampling.units,
        EVERY_ROW if share is None else share, first_output, bits, by_row, entries,
        _NO_PAIRS if pairs is None else pairs, _NO_WIDE if wide is None else wide, scales, totals,
        n_sampled,
    )  # fmt: skip
