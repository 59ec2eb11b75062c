"""Numba code for TreeSHAP. Rows are the inner loops, which become vector instructions."""

import numpy as np
from numba import uint8, uint64

from tritonboost_kernels.cpu.compiling import compiled
from tritonboost_kernels.prediction.evaluate.compiled import (
    BLOCK_ROWS,
    bin_block,
    is_in_set,
    place_of,
    tests_a_set,
    unpack,
)
from tritonboost_kernels.prediction.evaluate.forest import Forest, Sets, left_shift
from tritonboost_kernels.prediction.shap.reference import Paths


@compiled
def follow(paths, start, stop, shift, block, bins, sets, passes):
    """Fill `passes`, (steps, rows): whether each row has passed the player's tests so far."""
    for step in range(start, stop):
        node, side, own = uint64(paths.node[step]), paths.side[step] > 0, passes[step - start]
        if tests_a_set(node):
            for row in range(len(block)):
                own[row] = is_in_set(node, shift, block, row, sets) == side
        else:
            column, boundary = bins[place_of(node, shift) :], uint8(node)
            for row in range(len(block)):
                own[row] = (column[row] > boundary) == side
        if step > start and paths.target[step - 1] < 0:
            earlier = passes[step - start - 1]
            for row in range(len(block)):
                own[row] &= earlier[row]


@compiled
def _add_points(paths, path, first, passes, n_rows, products, if_failed, sums, first_row):
    start, stop, t = paths.first_step[path], paths.first_step[path + 1], paths.points[first:]
    if_failed[:] = 0
    for point in range(4):
        product, scale, value = products[point], 1 / (1 - t[point]), paths.value[path]
        product[:] = paths.weights[first + point]
        for step in range(start, stop):
            if paths.target[step] >= 0:
                failed, own = paths.share[step] * (1 - t[point]), passes[step - start]
                passed = failed + t[point]
                for row in range(n_rows):
                    product[row] *= passed if own[row] else failed
        for row in range(n_rows):
            product[row] *= value
            if_failed[row] += product[row] * scale
    p0, p1, p2, p3 = products[0], products[1], products[2], products[3]
    for step in range(start, stop):
        if paths.target[step] >= 0:
            share, own = paths.share[step], passes[step - start]
            total = sums[paths.target[step], first_row:]
            s0, s1 = 1 / (share * (1 - t[0]) + t[0]), 1 / (share * (1 - t[1]) + t[1])
            s2, s3 = 1 / (share * (1 - t[2]) + t[2]), 1 / (share * (1 - t[3]) + t[3])
            for row in range(n_rows):
                if_passed = (p0[row] * s0 + p1[row] * s1 + p2[row] * s2 + p3[row] * s3) * (
                    1 - share
                )
                failed = -if_failed[row]
                total[row] += np.int64(if_passed if own[row] else failed)


@compiled
def _add_paths(features, feature, zero_is_missing, cuts, sets, paths, shift, sums):
    width, longest = min(len(features), BLOCK_ROWS), np.diff(paths.first_step).max()
    bins, passes = (
        np.empty(2 * len(feature) * BLOCK_ROWS, np.uint8),
        np.empty((longest, width), np.uint8),
    )
    products, if_failed = np.empty((4, width)), np.empty(width)
    for first in range(0, len(features), BLOCK_ROWS):
        block = features[first : first + BLOCK_ROWS]
        bin_block(block, feature, zero_is_missing, cuts, bins)
        for path in range(len(paths.value)):
            start, stop = paths.first_step[path], paths.first_step[path + 1]
            follow(paths, start, stop, uint64(shift), block, bins, sets, passes)
            for point in range(0, paths.n_points[path], 4):
                at = paths.first_point[path] + point
                _add_points(paths, path, at, passes, len(block), products, if_failed, sums, first)


def add_shap_values(features: np.ndarray, forest: Forest, paths: Paths, sums: np.ndarray) -> None:
    """Add every path's share of each row's SHAP values to `sums`; see the reference."""
    columns, sets = unpack(forest)[5:8], Sets(*unpack(forest)[8:])
    _add_paths(features, *columns, sets, paths, left_shift(forest.nodes), sums)
