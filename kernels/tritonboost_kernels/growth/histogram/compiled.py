"""Numba code for summing gradients and hessians by node, feature and bin.

Rows are summed in a *slab*, a small histogram that stays in the cache, and that is then moved to
its place. It has a part for every 8 features, whose bins are one *word* of a row. One update adds
both sums: 16-bit values share an int64, and those of high precision lie side by side in a vector.

The bins that no feature of a vector has are never written. They stay 0, as they were allocated.
"""

import numpy as np
from numba import int64, uint32, uint64

from tritonboost_kernels.common.routing.compiled import column_of, columns_of
from tritonboost_kernels.cpu.arrays import read_only
from tritonboost_kernels.cpu.compiling import compiled, inlined, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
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
    GROUP_FEATURES,
    MISSING_BIN,
    N_BINS,
    PLANE_ROWS,
    Bins,
    Gradients,
    Segments,
)

_PANEL = 64  # features that are summed in one pass over the rows: a cache line of bins
_BLOCK_ROWS = 1024  # that each part of the slab takes in turn, while it is in the first cache
_AHEAD = 48  # rows between asking for a row's bins and reading them
_FLUSH_ROWS = 200  # moving a slab takes about as long as adding so many rows
_NO_PAIRS, _NO_WIDE = np.zeros((0, 0), np.int32), np.zeros((0, 0, 2), np.int64)


@internal
def _read_block(gradients, tree, is_root, first, stop, width, offsets, values):
    """Note the word at which each row's bins start, and in `values` what the row adds."""
    entries, pairs, wide = gradients
    for index in range(uint64(min(stop - first, _BLOCK_ROWS + _AHEAD))):
        place = uint64(first) + index
        if is_root and len(pairs):
            entry = int64(pairs[tree, place]) << 32 | int64(place)
        else:
            entry = entries[tree, place]
        row = uint64(uint32(entry))
        offsets[index] = row * width
        if len(wide):
            values[index + index] = wide[tree, row, 0]
            values[index + index + uint64(1)] = wide[tree, row, 1]
        else:
            values[index] = (entry >> 48 << 32) + (entry << 16 >> 48)


@inlined
def _add_word(word, n_features, is_wide, values, index, slab, origin):
    """Add one row to the part of the slab from `origin` on. The loop unrolls."""
    first, second = values[2 * index if is_wide else index], values[2 * index + 1]
    for feature in range(LANES):
        cell = origin + (word >> 8 * feature & 255) * LANES + feature
        if feature < n_features and is_wide:
            add_pair(slab, (2 * cell,), first, second)
        elif feature < n_features:
            slab[uint64(cell)] += first


@inlined
def _add_rows(words, offsets, values, n_rows, n_features, is_wide, slab):
    for index in range(n_rows):
        prefetch(words, (offsets[index + _AHEAD],))
        # One load for 8 bins, since loads and stores set the pace.
        _add_word(words[offsets[index]], n_features, is_wide, values, index, slab, 0)
        if n_features > LANES and not is_wide:
            second = words[offsets[index] + uint64(1)]
            _add_word(second, n_features - LANES, is_wide, values, index, slab, N_BINS * LANES)


@internal
def _add_block(words, offsets, values, n_rows, n_features, is_wide, slab):
    """Add a block's rows to 32 kB of the slab. Constants give each case a loop of its own."""
    if is_wide:
        _add_rows(words, offsets, values, n_rows, min(n_features, LANES), True, slab)
    elif n_features >= GROUP_FEATURES:
        _add_rows(words, offsets, values, n_rows, GROUP_FEATURES, False, slab)
    else:
        _add_rows(words, offsets, values, n_rows, n_features, False, slab)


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
    nothing = full(int64(0))
    for first in range(0, len(n_cuts), LANES):
        n_bins, column = count_bins(n_cuts, first), first_column + first
        for index in range(n_bins + 1):
            bin = index if index < n_bins else MISSING_BIN
            part, place = first // LANES, bin * LANES * (1 + is_wide)
            if is_wide:
                gradient, hessian = load_pairs(slab, (part, place))
                store(slab, (part, place + LANES), nothing)
            else:
                pairs = load(slab, (part, place))
                gradient = pairs + (1 << 31) >> 32
                hessian = pairs - (gradient << 32)
            store(slab, (part, place), nothing)
            if adds:
                gradient = gradient + load(histogram, (bin, 0, column))
                hessian = hessian + load(histogram, (bin, 1, column))
            store(histogram, (bin, 0, column), gradient)
            store(histogram, (bin, 1, column), hessian)


@internal
def _sum_panels(
    task, n_tasks, total, words, width, n_cuts, columns, gradients, to_build, histograms, spares,
    spared,
):  # fmt: skip
    """Every panel of every segment lies on one line of `total` work, and a task takes a range.

    If that begins within a panel, the task's sums for it go to its spare, which `spared` describes.
    """
    low, high, done = total * task // n_tasks, total * (task + 1) // n_tasks, 0
    is_wide = len(gradients[2]) > 0
    slab = zeros((-(-min(len(n_cuts), _PANEL) // LANES), N_BINS * LANES * (1 + is_wide)), np.int64)
    offsets = zeros(_BLOCK_ROWS + _AHEAD, np.uint64)
    values = empty(2 * len(offsets), np.int64)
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
                    spared[task, 3] = len(own_cuts)
                    target, place = spares[task - 1], 0

                for first in range(start, max(stop, start + 1), _BLOCK_ROWS):
                    size = min(stop - first, _BLOCK_ROWS)
                    _read_block(gradients, tree, is_root, first, stop, width, offsets, values)
                    for skipped in range(0, len(own_cuts), LANES if is_wide else GROUP_FEATURES):
                        own = words[column_of(columns, tree, feature + skipped) // LANES :]
                        parts, n_left = slab[skipped // LANES], len(own_cuts) - skipped
                        _add_block(own, offsets, values, size, n_left, is_wide, parts)
                    n_added = first + _BLOCK_ROWS - start
                    if start + n_added >= stop or n_added % PLANE_ROWS == 0:  # or 32 bits overflow
                        _flush(slab, own_cuts, is_wide, target, place, n_added > PLANE_ROWS)


@compiled
def _build_histograms(team, words, width, n_cuts, columns, gradients, to_build, histograms):
    total = 0
    for tree in range(len(to_build.size)):
        total += (to_build.n_rows[tree] + _FLUSH_ROWS * to_build.size[tree]) * len(n_cuts)
    n_tasks = count_tasks(team, total, 20_000)
    spares = empty((n_tasks - 1, N_BINS, 2, min(histograms.shape[4], _PANEL)), np.int64)
    spared = zeros((n_tasks, 4), np.int64)
    run_tasks(team, _sum_panels, n_tasks, (
        total, words, uint64(width), n_cuts, columns, gradients, to_build, histograms, spares,
        spared,
    ))  # fmt: skip
    for task in range(n_tasks):
        segment, tree, feature = spared[task, 0], spared[task, 1], spared[task, 2]
        for first in range(feature, feature + spared[task, 3], LANES):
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
    words = read_only(bins.by_row).view(np.int64)
    _build_histograms(
        current_team(), words.ravel(), words.shape[1], read_only(bins.n_cuts),
        columns_of(bins), (gradients.entries, pairs, wide), to_build, histograms,
    )  # fmt: skip
