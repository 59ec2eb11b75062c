"""Triton code for the prefix sums behind ordered target statistics.

There are two kernels: each tile's total, then each tile's own scan after the earlier totals.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.categorical.records import Counts, MeanTerms, Permutation
from tritonboost_kernels.common.fixed_point.kernel import to_integers
from tritonboost_kernels.tuning import config, size_class, tuned

_TILE = tl.constexpr(2048)


@triton.jit
def find_spans(counts, key, place, n_times):
    """Where each place's label starts and stops, then its run. Places must be in range."""
    numbers_ptr = counts.numbers + key * 2 * n_times + place
    starts_ptr = counts.starts + key * 2 * (n_times + 1)
    label_ptr = starts_ptr + tl.load(numbers_ptr)
    run_ptr = starts_ptr + n_times + 1 + tl.load(numbers_ptr + n_times)
    return tl.load(label_ptr), tl.load(label_ptr + 1), tl.load(run_ptr), tl.load(run_ptr + 1)


@triton.jit
def open_sums(counts, scales_ptr, key, output, n_outputs, n_times):
    """The pointers and scales of one key's and output's prefix sums, for `sum_between`."""
    numerators_ptr = counts.sums + (key * n_outputs + output) * 2 * (n_times + 1)
    scales_ptr += 2 * output
    return (
        numerators_ptr,
        numerators_ptr + n_times + 1,
        tl.load(scales_ptr),
        tl.load(scales_ptr + 1),
    )


@triton.jit
def sum_between(sums, start, stop):
    """Sum the numerators and denominators from each `start` to its `stop`; see the reference."""
    numerators_ptr, denominators_ptr, numerator_scale, denominator_scale = sums
    numerator = tl.load(numerators_ptr + stop) - tl.load(numerators_ptr + start)
    denominator = tl.load(denominators_ptr + stop) - tl.load(denominators_ptr + start)
    return numerator.to(tl.float64) / numerator_scale, denominator.to(
        tl.float64
    ) / denominator_scale


@triton.jit
def _load_steps(hashes_ptr, times_ptr, permutation, terms, n_rows, n_times):
    """A tile's places, and what each adds to the prefix sum of the program's layer.

    The grid's first two layers count labels and runs, and each of the others sums a term.
    """
    place, layer = tl.program_id(0) * _TILE + tl.arange(0, _TILE), tl.program_id(1)
    inside, cell = place < n_times, tl.program_id(2).to(tl.int64) * n_times + place
    if layer < 2:
        follows = inside & (place > 0)
        earlier = tl.load(hashes_ptr + cell - 1, follows, 0)
        differs = tl.load(hashes_ptr + cell, follows, 0) != earlier
        follows &= layer == 1
        unit = tl.load(permutation.units + tl.load(times_ptr + cell, follows, 0))
        differs |= unit != tl.load(permutation.units + tl.load(times_ptr + cell - 1, follows, 0))
        steps = (differs | (place == 0)).to(tl.int64)
    else:
        row = tl.load(permutation.rows + tl.load(times_ptr + cell, inside, 0))
        term = tl.load(terms.by_row + (layer - 2).to(tl.int64) * n_rows + row, inside, 0.0)
        steps = to_integers(term, tl.load(terms.scales + layer - 2))
    return place, steps


@triton.jit
def _locate_totals(totals_ptr):
    layer = tl.program_id(2).to(tl.int64) * tl.num_programs(1) + tl.program_id(1)
    return totals_ptr + layer * tl.num_programs(0)


@tuned([config(8), config(16)])
def _total_tiles_kernel(
    hashes_ptr, times_ptr, permutation, terms, totals_ptr, n_rows, n_times, size_class
):
    """One program totals a tile of places, for one layer of one key.

    Only that total is stored: the next kernel computes the terms again, which saves a buffer as
    large as the result.
    """
    _, steps = _load_steps(hashes_ptr, times_ptr, permutation, terms, n_rows, n_times)
    tl.store(_locate_totals(totals_ptr) + tl.program_id(0), tl.sum(steps))


@tuned([config(8), config(16)])
def _running_counts_kernel(
    hashes_ptr, times_ptr, permutation, terms, totals_ptr, n_rows, n_times, size_class, counts
):
    """One program scans a tile of places, for one layer of one key.

    It adds up the earlier tiles' totals itself, so no program waits for another, and all keys and
    layers share the launch.
    """
    tile, layer, key = tl.program_id(0), tl.program_id(1), tl.program_id(2).to(tl.int64)
    totals_ptr, before = _locate_totals(totals_ptr), tl.zeros([], tl.int64)
    for first in range(0, tile, _TILE):
        earlier = first + tl.arange(0, _TILE)
        before += tl.sum(tl.load(totals_ptr + earlier, earlier < tile, 0))
    place, steps = _load_steps(hashes_ptr, times_ptr, permutation, terms, n_rows, n_times)
    running = before + tl.cumsum(steps, 0)
    if layer < 2:
        numbers_ptr = counts.numbers + (2 * key + layer) * n_times
        starts_ptr = counts.starts + (2 * key + layer) * (n_times + 1)
        tl.store(numbers_ptr + place, (running - 1).to(tl.int32), place < n_times)
        tl.store(starts_ptr + running - 1, place, steps > 0)
        tl.store(starts_ptr + running, n_times, place == n_times - 1)
    else:
        sums_ptr = counts.sums + (key * (tl.num_programs(1) - 2) + layer - 2) * (n_times + 1)
        tl.store(sums_ptr + place + 1, running, place < n_times)
        tl.store(sums_ptr, 0, tile == 0)


def count_in_order(
    hashes: torch.Tensor,
    times: torch.Tensor,
    permutation: Permutation,
    terms: MeanTerms,
    counts: Counts,
) -> None:
    """Number each key's labels and runs, and sum the terms along its rows; see the reference."""
    n_keys, n_times = hashes.shape
    grid = triton.cdiv(n_times, _TILE.value), 2 + terms.scales.numel(), n_keys
    arguments = (
        hashes, times, permutation, terms, counts.sums.new_empty(grid), terms.by_row.shape[2],
        n_times, size_class(hashes.numel()),
    )  # fmt: skip
    _total_tiles_kernel[grid](*arguments)
    _running_counts_kernel[grid](*arguments, counts)
