"""The reference in Numba. Indices are unsigned, which spares each one a test for a negative."""

from typing import Any

import numpy as np
from numba import uint8, uint64

from tritonboost_kernels.compiling import compiled, inlined
from tritonboost_kernels.evaluate.forest import (
    COLUMN_SHIFT,
    IS_SET,
    LONG_SHIFT,
    SHORT_SHIFT,
    ZERO,
    Forest,
    Sets,
)
from tritonboost_kernels.records import MISSING_BIN

BLOCK_ROWS = 256
_SHARED_LEVELS = 12  # below these few rows are left, so each goes on alone
_NO_SETS = Sets(*[np.zeros(0, np.int32)] * 3)
_NO_SUMS, _NO_LEAVES = np.zeros((0, 1)), np.zeros((0, 1), np.int32)


@compiled
def bin_block(block, feature, zero_is_missing, cuts, bins):
    """`bins` is (2 * columns, rows): each column as it is, then plus one for `missing_left`."""
    n_rows = uint64(len(block))
    values, found = np.empty(n_rows, np.float32), np.empty(n_rows, np.uint8)
    for column in range(len(feature)):
        own, source = cuts[column], uint64(feature[column])
        for row in range(n_rows):
            values[row], found[row] = block[row, source], 0
        for bit in range(7, -1, -1):
            step = uint64(1 << bit)
            if not np.isnan(own[step - uint64(1)]):  # a short list needs fewer steps
                for row in range(n_rows):
                    place = uint64(found[row])
                    found[row] = place + step * uint64(own[place + step - uint64(1)] <= values[row])
        least = np.float32(ZERO if zero_is_missing[column] else -1)
        for row in range(n_rows):
            bin = found[row] if abs(values[row]) > least else uint8(MISSING_BIN)
            bins[2 * column, row], bins[2 * column + 1, row] = bin, bin + uint8(1)


@inlined
def place_of(node, shift):
    """The row of `bins` that a node reads."""
    column = (node & (uint64(1) << shift) - uint64(1)) >> uint64(COLUMN_SHIFT)
    return column + column + (node >> uint64(8) & uint64(1))


@inlined
def is_in_set(node, shift, block, row, sets):
    """Or missing, if those go right."""
    index = place_of(node, shift) >> uint64(1)
    value, start = block[row, sets.feature[index]], sets.start[index]
    if value >= 0 and value < 32 * (sets.start[index + uint64(1)] - start):
        return sets.bits[start + (int(value) >> 5)] >> (int(value) & 31) & 1 > 0
    return np.isnan(value) and node & uint64(256) == 0


@inlined
def _index_bits(nodes, shift, depth, bins, n_rows, index):
    for row in range(n_rows):
        index[row] = 0
    for level in range(depth):
        node = uint64(nodes[(1 << level) - 1])
        own, boundary = bins[place_of(node, shift)], uint8(node)
        for row in range(n_rows):
            index[row] = uint8(index[row] + index[row] + uint8(own[row] > boundary))


@inlined
def _descend(nodes, shift, depth, bins, n_rows, places):
    """A level at a time for all rows, so that no row waits for its own loads."""
    root, cells, width = uint64(nodes[0]), bins.reshape(-1), uint64(bins.shape[1])
    own, left, boundary = bins[place_of(root, shift)], np.uint32(root >> shift), uint8(root)
    for row in range(n_rows):
        places[row] = left + (own[row] > boundary)
    for _ in range(1, min(depth, _SHARED_LEVELS)):
        for row in range(n_rows):
            node = uint64(nodes[places[row]])
            is_right = cells[place_of(node, shift) * width + row] > uint8(node)
            places[row] = (node >> shift) + uint64(is_right)
    if depth > _SHARED_LEVELS:
        for row in range(n_rows):
            for _ in range(_SHARED_LEVELS, depth):
                node = uint64(nodes[places[row]])
                if node >> shift == places[row]:
                    break
                is_right = cells[place_of(node, shift) * width + row] > uint8(node)
                places[row] = (node >> shift) + uint64(is_right)


@inlined
def _descend_with_sets(nodes, shift, depth, bins, block, sets, places):
    places[:] = 0
    for _ in range(depth):
        for row in range(uint64(len(block))):
            node = uint64(nodes[places[row]])
            if node & uint64(IS_SET):
                is_right = is_in_set(node, shift, block, row, sets)
            else:
                is_right = bins[place_of(node, shift), row] > uint8(node)
            places[row] = (node >> shift) + uint64(is_right)


@compiled
def _evaluate(
    features, roots, depth, is_symmetric, nodes, value, feature, zero_is_missing, cuts, set_feature,
    set_start, set_bits, first_tree, stop_tree, sums, leaves,
):  # fmt: skip
    """Fills `sums` or `leaves`, whichever has rows."""
    shift, sets = (
        uint64(SHORT_SHIFT if nodes.itemsize == 4 else LONG_SHIFT),
        Sets(set_feature, set_start, set_bits),
    )
    width, n_outputs = min(len(features), BLOCK_ROWS), sums.shape[1]
    bins, totals = np.empty((2 * len(feature), width), np.uint8), np.empty((n_outputs, width))
    index, places = np.empty(width, np.uint8), np.empty(width, np.uint32)
    for first in range(0, len(features), BLOCK_ROWS):
        block = features[first : first + BLOCK_ROWS]
        n_rows = uint64(len(block))
        bin_block(block, feature, zero_is_missing, cuts, bins)
        totals[:] = 0
        for tree in range(first_tree, stop_tree):
            own, values, total = (
                nodes[roots[tree] :],
                value[roots[tree] :],
                totals[tree % n_outputs],
            )
            if is_symmetric[tree] and len(sums):
                _index_bits(own, shift, depth[tree], bins, n_rows, index)
                values = values[(1 << depth[tree]) - 1 :]
                for row in range(n_rows):
                    total[row] += values[index[row]]
                continue
            if len(set_feature):
                _descend_with_sets(own, shift, depth[tree], bins, block, sets, places)
            else:
                _descend(own, shift, depth[tree], bins, n_rows, places)
            if len(sums):
                for row in range(n_rows):
                    total[row] += values[places[row]]
            else:
                for row in range(len(block)):
                    leaves[first + row, tree - first_tree] = places[row]
        for row in range(len(block) if len(sums) else 0):
            for output in range(n_outputs):
                sums[first + row, output] = totals[output, row]


def unpack(forest: Forest) -> tuple[Any, ...]:
    """Numba takes bare arrays much faster than tuples of them."""
    return *forest[:-1], *(forest.sets or _NO_SETS)


def sum_leaves(
    features: np.ndarray, forest: Forest, trees: range, bias: np.ndarray, raw: np.ndarray
) -> None:
    _evaluate(features, *unpack(forest), trees.start, trees.stop, raw, _NO_LEAVES)
    raw += bias


def find_leaves(features: np.ndarray, forest: Forest, trees: range, leaves: np.ndarray) -> None:
    _evaluate(features, *unpack(forest), trees.start, trees.stop, _NO_SUMS, leaves)
