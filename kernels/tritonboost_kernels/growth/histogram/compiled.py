"""Numba code for summing gradients and hessians by node, feature and bin.

Rows are summed in a *slab*, a small histogram that stays in the cache, and that is then moved to
its place. One update of a slab adds both sums: 16-bit values share an int64, and those of high
precision lie side by side in a vector.

The bins that no feature of a vector has are never written. They stay 0, as they were allocated.
"""

import numpy as np
from numba import int64, uint32, uint64

from tritonboost_kernels.common.routing.compiled import column_of, columns_of
from tritonboost_kernels.cpu.compiling import compiled, inlined, internal
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.cpu.vectors import (
    LANES,
    add_pair,
    full,
    load,
    load_pairs,
    prefetch,
    store,
)
from tritonboost_kernels.records import (
    MISSING_BIN,
    N_BINS,
    PLANE_ROWS,
    Bins,
    Gradients,
    Segments,
)

_PANEL = 64  # features that are summed in one pass over the rows: a cache line of bins
_BLOCK_ROWS = 1024  # that each part of the slab takes in turn, while it is in the first cache
_AHEAD = 24  # rows between asking for a row's bins and reading them
_FLUSH_ROWS = 200  # moving a slab takes about as long as adding so many rows
_CELLS = 16  # int64 for each bin in a part of the slab: 16 features, or 8 in high precision
_NO_PAIRS, _NO_WIDE = np.zeros((0, 0), np.int32), np.zeros((0, 0, 2), np.int64)


@internal
def _read_block(gradients, tree, is_root, first, n_rows, width, offsets, values):
    """Note where each row's bins start, and in `values` what the row adds."""
    entries, pairs, wide = gradients
    for index in range(n_rows):
        place = first + index
        if is_root and len(pairs):
            entry = int64(pairs[tree, place]) << 32 | int64(place)
        else:
            entry = entries[tree, place]
        row = uint64(uint32(entry))
        offsets[index] = row * width
        if len(wide):
            values[0, index], values[1, index] = wide[tree, row, 0], wide[tree, row, 1]
        else:
            values[0, index] = (entry >> 48 << 32) + (entry << 16 >> 48)


@internal
def _add_block(by_row, offsets, values, n_rows, column, n_features, is_wide, part):
    """Add a block's rows to the `part` of the slab for `n_features` columns from `column` on."""
    if is_wide:
        for index in range(n_rows):
            prefetch(by_row, (offsets[index + uint64(_AHEAD)] + column,))
            start, gradient, hessian = offsets[index] + column, values[0, index], values[1, index]
            for feature in range(uint64(_CELLS // 2)):
                cell = uint64(by_row[start + feature]) * uint64(_CELLS) + feature + feature
                add_pair(part, (cell,), gradient, hessian)
                if feature + uint64(1) == n_features:
                    break
    else:
        for index in range(n_rows):
            prefetch(by_row, (offsets[index + uint64(_AHEAD)] + column,))
            start, pair = offsets[index] + column, values[0, index]
            for feature in range(uint64(_CELLS)):
                part[uint64(by_row[start + feature]) * uint64(_CELLS) + feature] += pair
                if feature + uint64(1) == n_features:
                    break


@inlined
def count_bins(n_cuts, first):
    """How many bins from 0 on the features of a vector have, the missing one aside."""
    most = 0
    for feature in range(first, min(first + LANES, len(n_cuts))):
        most = max(most, n_cuts[feature])
    return min(most + 1, MISSING_BIN)


@internal
def _flush(slab, n_cuts, is_wide, histogram, first_column, adds):
    """Move a slab's sums to (256, 2, width) `histogram`, or add them to it, and clear the slab."""
    zeros = full(int64(0))
    for first in range(0, len(n_cuts), LANES):
        n_bins, column = count_bins(n_cuts, first), first_column + first
        part, cell = divmod(first * 2 if is_wide else first, _CELLS)
        for index in range(n_bins + 1):
            bin = index if index < n_bins else MISSING_BIN
            place = bin * _CELLS + cell
            if is_wide:
                gradient, hessian = load_pairs(slab, (part, place))
                store(slab, (part, place + LANES), zeros)
            else:
                pairs = load(slab, (part, place))
                gradient = pairs + (1 << 31) >> 32
                hessian = pairs - (gradient << 32)
            store(slab, (part, place), zeros)
            if adds:
                gradient = gradient + load(histogram, (bin, 0, column))
                hessian = hessian + load(histogram, (bin, 1, column))
            store(histogram, (bin, 0, column), gradient)
            store(histogram, (bin, 1, column), hessian)


@internal
def _sum_panels(
    task, n_tasks, total, by_row, width, n_cuts, columns, gradients, to_build, histograms, spares,
    spared,
):  # fmt: skip
    """Every panel of every segment lies on one line of `total` work, and a task takes a range.

    If that begins within a panel, the task's sums for it go to its spare, which `spared` describes.
    """
    low, high, done = total * task // n_tasks, total * (task + 1) // n_tasks, 0
    is_wide = len(gradients[2]) > 0
    step = _CELLS // 2 if is_wide else _CELLS
    slab = np.zeros((-(-min(len(n_cuts), _PANEL) // step), N_BINS * _CELLS), np.int64)
    offsets = np.zeros(_BLOCK_ROWS + _AHEAD, np.uint64)
    values = np.empty((2, _BLOCK_ROWS), np.int64)
    for tree in range(len(to_build.size)):
        for segment in range(to_build.size[tree]):
            origin, is_root = to_build.start[tree, segment], to_build.node[tree, segment] == 0
            length = to_build.stop[tree, segment] - origin
            for feature in range(0, len(n_cuts), _PANEL):
                own_cuts = n_cuts[feature : feature + _PANEL]
                before, done = done, done + (_FLUSH_ROWS + length) * len(own_cuts)
                if done <= low or before >= high:
                    continue
                start = origin + max((low - before) // len(own_cuts) - _FLUSH_ROWS, 0)
                stop = origin + min(max((high - before) // len(own_cuts) - _FLUSH_ROWS, 0), length)
                target, place = histograms[segment, tree], feature
                if before < low:
                    spared[task, 0], spared[task, 1], spared[task, 2] = segment, tree, feature
                    target, place = spares[task - 1], 0

                for first in range(start, max(stop, start + 1), _BLOCK_ROWS):
                    size = uint64(min(stop - first, _BLOCK_ROWS))
                    _read_block(
                        gradients, tree, is_root, uint64(first), size, width, offsets, values
                    )
                    for skipped in range(0, len(own_cuts), step):
                        column = uint64(column_of(columns, tree, feature + skipped))
                        n_left, part = uint64(len(own_cuts) - skipped), slab[skipped // step]
                        _add_block(by_row, offsets, values, size, column, n_left, is_wide, part)
                    n_added = first + _BLOCK_ROWS - start
                    if start + n_added >= stop or n_added % PLANE_ROWS == 0:  # or 32 bits overflow
                        _flush(slab, own_cuts, is_wide, target, place, n_added > PLANE_ROWS)


@compiled
def _build_histograms(team, by_row, width, n_cuts, columns, gradients, to_build, histograms):
    total = 0
    for tree in range(len(to_build.size)):
        total += (to_build.n_rows[tree] + _FLUSH_ROWS * to_build.size[tree]) * len(n_cuts)
    n_tasks = count_tasks(team, total, 20_000)
    spares = np.empty((n_tasks - 1, N_BINS, 2, min(histograms.shape[4], _PANEL)), np.int64)
    spared = np.full((n_tasks, 3), -1)
    run_tasks(team, _sum_panels, n_tasks, (
        total, by_row, uint64(width), n_cuts, columns, gradients, to_build, histograms, spares,
        spared,
    ))  # fmt: skip
    for task in range(n_tasks):
        segment, tree, feature = spared[task, 0], spared[task, 1], spared[task, 2]
        for first in range(feature, min(feature + _PANEL, len(n_cuts)) if tree >= 0 else -1, LANES):
            n_bins = count_bins(n_cuts, first)
            for index in range(2 * n_bins + 2):
                bin = index >> 1 if index < 2 * n_bins else MISSING_BIN
                cell = segment, tree, bin, index & 1, first
                spare = load(spares, (task - 1, bin, index & 1, first - feature))
                store(histograms, cell, load(histograms, cell) + spare)


def build_histograms(
    bins: Bins, gradients: Gradients, to_build: Segments, histograms: np.ndarray
) -> None:
    """Sum each listed node's gradients and hessians by feature and bin; see the reference."""
    pairs = _NO_PAIRS if gradients.pairs is None else gradients.pairs
    wide = _NO_WIDE if gradients.wide is None else gradients.wide
    _build_histograms(
        current_team(), bins.by_row.ravel(), bins.by_row.shape[1], bins.n_cuts, columns_of(bins),
        (gradients.entries, pairs, wide), to_build, histograms,
    )  # fmt: skip
