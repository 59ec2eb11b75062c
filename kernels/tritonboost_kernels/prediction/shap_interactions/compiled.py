"""Numba code for SHAP interaction values. Rows are the inner loops, which become vectors."""

import numpy as np
from numba import uint64

from tritonboost_kernels.cpu.compiling import compiled, inlined
from tritonboost_kernels.prediction.evaluate.compiled import BLOCK_ROWS, bin_block, unpack
from tritonboost_kernels.prediction.evaluate.forest import Forest, Sets, left_shift
from tritonboost_kernels.prediction.shap.compiled import follow
from tritonboost_kernels.prediction.shap.reference import Paths
from tritonboost_kernels.prediction.shap_interactions.reference import Mixing


@inlined
def _ratio_if_passed(share, t):
    return (1 - share) / (share * (1 - t) + t)


@inlined
def _multiply_players(paths, path, first, passes, n_rows, products):
    start, stop = paths.first_step[path], paths.first_step[path + 1]
    for point in range(4):
        product, t, value = products[point], paths.points[first + point], paths.value[path]
        product[:] = paths.weights[first + point]
        for step in range(start, stop):
            if paths.target[step] >= 0:
                failed, own = paths.share[step] * (1 - t), passes[step - start]
                passed = failed + t
                for row in range(n_rows):
                    product[row] *= passed if own[row] else failed
        for row in range(n_rows):
            product[row] *= value


@compiled
def _add_points(paths, path, first, passes, n_rows, scratch, slots, sums, first_row):
    start, stop, t = paths.first_step[path], paths.first_step[path + 1], paths.points[first:]
    _multiply_players(paths, path, first, passes, n_rows, scratch)
    w0, w1, w2, w3, if_failed = scratch[4], scratch[5], scratch[6], scratch[7], scratch[8]
    for step in range(start, stop - 1):
        if paths.target[step] < 0:
            continue
        own, own_slots = passes[step - start], slots[paths.target[step]]
        if_failed[:] = 0
        for point in range(4):
            passed, failed = _ratio_if_passed(paths.share[step], t[point]), -1 / (1 - t[point])
            product, without = scratch[point], scratch[4 + point]
            for row in range(n_rows):
                without[row] = product[row] * (passed if own[row] else failed)
                if_failed[row] += without[row] * failed
        for later in range(step + 1, stop):
            if paths.target[later] < 0:
                continue
            share, other = paths.share[later], passes[later - start]
            total = sums[own_slots[paths.target[later] % len(own_slots)], first_row:]
            s0, s1 = _ratio_if_passed(share, t[0]), _ratio_if_passed(share, t[1])
            s2, s3 = _ratio_if_passed(share, t[2]), _ratio_if_passed(share, t[3])
            for row in range(n_rows):
                passed = w0[row] * s0 + w1[row] * s1 + w2[row] * s2 + w3[row] * s3
                failed = if_failed[row]
                total[row] += np.int64(passed if other[row] else failed)


@compiled
def _add_paths(features, feature, zero_is_missing, cuts, sets, paths, shift, slots, sums):
    width, longest = min(len(features), BLOCK_ROWS), np.diff(paths.first_step).max()
    bins = np.empty(2 * len(feature) * BLOCK_ROWS, np.uint8)
    passes, scratch = np.empty((longest, width), np.uint8), np.empty((9, width))
    for first in range(0, len(features), BLOCK_ROWS):
        block = features[first : first + BLOCK_ROWS]
        bin_block(block, feature, zero_is_missing, cuts, bins)
        for path in range(len(paths.value)):
            start, stop = paths.first_step[path], paths.first_step[path + 1]
            follow(paths, start, stop, uint64(shift), block, bins, sets, passes)
            for point in range(0, paths.n_points[path], 4):
                at = paths.first_point[path] + point
                _add_points(paths, path, at, passes, len(block), scratch, slots, sums, first)


@compiled
def _mix_sums(sums, mixing, values):
    totals = np.empty(BLOCK_ROWS)
    for first in range(0, len(values), BLOCK_ROWS):
        block = values[first : first + BLOCK_ROWS]
        for listed, cell in enumerate(mixing.cell):
            totals[: len(block)] = 0
            for term in range(mixing.first_term[listed], mixing.first_term[listed + 1]):
                own, factor = sums[mixing.slot[term], first:], mixing.factor[term]
                for row in range(len(block)):
                    totals[row] += own[row] * factor
            for row in range(len(block)):
                block[row, cell] = totals[row]


def add_shap_interactions(
    features: np.ndarray, forest: Forest, paths: Paths, slots: np.ndarray, sums: np.ndarray
) -> None:
    """Add every path's share of each pair's interaction index to `sums`; see the reference."""
    columns, sets = unpack(forest)[5:8], Sets(*unpack(forest)[8:])
    _add_paths(features, *columns, sets, paths, left_shift(forest.nodes), slots, sums)


def mix_sums(sums: np.ndarray, mixing: Mixing, values: np.ndarray) -> None:
    """Write the listed cells of `values`; see the reference."""
    _mix_sums(sums, mixing, values)
