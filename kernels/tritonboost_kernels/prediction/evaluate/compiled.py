"""Numba code for predicting from a model's trees on the CPU.

Indices are unsigned, which spares each one a test for a negative.
"""

from typing import Any

import numpy as np
from numba import uint8, uint32, uint64

from tritonboost_kernels.cpu.compiling import compiled, inlined
from tritonboost_kernels.prediction.evaluate.forest import (
    LONG_SHIFT,
    MOST_CUTS,
    SHORT_SHIFT,
    ZERO,
    Forest,
    Sets,
)
from tritonboost_kernels.records import MISSING_BIN

BLOCK_ROWS = 256  # so that a node's `column` and `missing_left` are, unshifted, a place in the bins
_SHARED_LEVELS = 12  # below these few rows are left, so each goes on alone
_NO_SETS = Sets(*[np.zeros(0, np.int32)] * 3)
_NO_SUMS, _NO_LEAVES = np.zeros((0, 1)), np.zeros((0, 1), np.int32)


@compiled
def bin_block(block, feature, zero_is_missing, cuts, bins):
    """Bin up to `BLOCK_ROWS` rows into the flat uint8 `bins`; see `reference.bin_block`.

    `bins` gets each column twice: as it is, then plus one for `missing_left`.
    """
    n_rows = uint64(len(block))
    values, found = np.empty(n_rows, np.float32), np.empty(n_rows, np.uint32)
    for column in range(len(feature)):
        own, source = cuts[column], uint64(feature[column])
        for row in range(n_rows):
            values[row], found[row] = block[row, source], 0
        # Every sixteenth cut is compared with all rows at once. Only the rest need a search.
        for coarse in range(15, MOST_CUTS, 16):
            cut = own[coarse]
            for row in range(uint64(0) if np.isnan(cut) else n_rows):
                found[row] += uint32(16) * uint32(cut <= values[row])
        for bit in range(3, -1, -1):
            step = uint32(1 << bit)
            for row in range(n_rows):
                found[row] += step * uint32(own[found[row] + step - uint32(1)] <= values[row])
        least = np.float32(ZERO if zero_is_missing[column] else -1)
        plain, raised = bins[2 * column * BLOCK_ROWS :], bins[(2 * column + 1) * BLOCK_ROWS :]
        for row in range(n_rows):
            bin = uint8(found[row]) if abs(values[row]) > least else uint8(MISSING_BIN)
            plain[row], raised[row] = bin, bin + uint8(1)


@inlined
def place_of(node, shift):
    """Where the column that a packed node reads starts in the bins."""
    return node & (uint64(1) << shift) - uint64(BLOCK_ROWS)


@inlined
def tests_a_set(node):
    """Whether a packed node tests a set of categories; see `forest.tests_a_set`."""
    return uint8(node - (node >> uint64(8) & uint64(1))) == MOST_CUTS


@inlined
def is_in_set(node, shift, block, row, sets):
    """Whether a row goes right at a set's node: it is in the set, or missing and those go right."""
    index = place_of(node, shift) >> uint64(9)
    value, start = block[row, sets.feature[index]], sets.start[index]
    if value >= 0 and value < 32 * (sets.start[index + uint64(1)] - start):
        return sets.bits[start + (int(value) >> 5)] >> (int(value) & 31) & 1 > 0
    return np.isnan(value) and node & uint64(256) == 0


@inlined
def _index_bits(nodes, root, shift, depth, bins, n_rows, index):
    for row in range(n_rows):
        index[row] = 0
    for level in range(depth):
        node = uint64(nodes[root + uint64((1 << level) - 1)])
        start, boundary = place_of(node, shift), uint8(node)
        for row in range(n_rows):
            index[row] = uint8(index[row] + index[row] + uint8(bins[start + row] > boundary))


@inlined
def _step(node, shift, bins, row):
    return (node >> shift) + uint64(bins[place_of(node, shift) + row] > uint8(node))


@inlined
def _descend(nodes, root, shift, depth, bins, n_rows, places):
    """Fill `places` with the leaves, a level at a time, so that no row waits for its own loads."""
    top = uint64(nodes[root])
    for row in range(n_rows):
        places[row] = _step(top, shift, bins, row)
    for _ in range(min(depth, _SHARED_LEVELS) // 2):  # a leaf stays where it is on a step too many
        for row in range(n_rows):
            place = _step(uint64(nodes[root + places[row]]), shift, bins, row)
            places[row] = _step(uint64(nodes[root + place]), shift, bins, row)
    for row in range(n_rows if depth > _SHARED_LEVELS else uint64(0)):
        for _ in range(_SHARED_LEVELS, depth):
            node = uint64(nodes[root + places[row]])
            if node >> shift == places[row]:
                break
            places[row] = _step(node, shift, bins, row)


@inlined
def _descend_with_sets(nodes, root, shift, depth, bins, block, sets, places):
    places[:] = 0
    for _ in range(depth):
        for row in range(uint64(len(block))):
            node = uint64(nodes[root + places[row]])
            if tests_a_set(node):
                places[row] = (node >> shift) + uint64(is_in_set(node, shift, block, row, sets))
            else:
                places[row] = _step(node, shift, bins, row)


@compiled
def _evaluate(
    features, roots, depth, is_symmetric, nodes, value, feature, zero_is_missing, cuts, set_feature,
    set_start, set_bits, first_tree, stop_tree, sums, leaves,
):  # fmt: skip
    """Fills `sums` or `leaves`, whichever has rows."""
    shift = uint64(SHORT_SHIFT if np.iinfo(nodes.dtype).bits == 32 else LONG_SHIFT)
    sets, n_outputs = Sets(set_feature, set_start, set_bits), sums.shape[1]
    bins, totals = (
        np.empty(2 * len(feature) * BLOCK_ROWS, np.uint8),
        np.empty((n_outputs, BLOCK_ROWS)),
    )
    index, places = np.empty(BLOCK_ROWS, np.uint8), np.empty(BLOCK_ROWS, np.uint32)
    for first in range(0, len(features), BLOCK_ROWS):
        block = features[first : first + BLOCK_ROWS]
        n_rows = uint64(len(block))
        bin_block(block, feature, zero_is_missing, cuts, bins)
        totals[:] = 0
        for tree in range(first_tree, stop_tree):
            root, output = uint64(roots[tree]), uint64(tree % n_outputs)
            if is_symmetric[tree] and len(sums):
                _index_bits(nodes, root, shift, depth[tree], bins, n_rows, index)
                first_leaf = root + uint64((1 << depth[tree]) - 1)
                for row in range(n_rows):
                    totals[output, row] += value[first_leaf + index[row]]
                continue
            if len(set_feature):
                _descend_with_sets(nodes, root, shift, depth[tree], bins, block, sets, places)
            else:
                _descend(nodes, root, shift, depth[tree], bins, n_rows, places)
            if len(sums):
                for row in range(n_rows):
                    totals[output, row] += value[root + places[row]]
            else:
                for row in range(len(block)):
                    leaves[first + row, tree - first_tree] = places[row]
        for row in range(len(block) if len(sums) else 0):
            for each in range(n_outputs):
                sums[first + row, each] = totals[each, row]


def unpack(forest: Forest) -> tuple[Any, ...]:
    """The forest's arrays in one flat tuple, those of its sets last.

    Numba takes bare arrays much faster than tuples of them.
    """
    return *forest[:-1], *(forest.sets or _NO_SETS)


def sum_leaves(
    features: np.ndarray, forest: Forest, trees: range, bias: np.ndarray, raw: np.ndarray
) -> None:
    """Predict raw margins: the sum of each row's leaf values, plus a bias; see the reference."""
    _evaluate(features, *unpack(forest), trees.start, trees.stop, raw, _NO_LEAVES)
    raw += bias


def find_leaves(features: np.ndarray, forest: Forest, trees: range, leaves: np.ndarray) -> None:
    """Find the leaf that each row reaches in each tree; see `reference.find_leaves`."""
    _evaluate(features, *unpack(forest), trees.start, trees.stop, _NO_SUMS, leaves)


@compiled
def _add_leaves(leaves, roots, value, margins, first_row):
    for row in range(len(leaves)):
        for output in range(len(margins)):
            margin = margins[output, first_row + row]
            for tree in range(output, leaves.shape[1], len(margins)):
                margin += np.float32(value[roots[tree] + leaves[row, tree]])
            margins[output, first_row + row] = margin


def add_to_margins(
    features: np.ndarray, forest: Forest, first_row: int, margins: np.ndarray
) -> None:
    """Add every tree to a block of margins, rounding as training does; see the reference."""
    trees = range(len(forest.depth))
    for first in range(0, len(features), BLOCK_ROWS):
        block = features[first : first + BLOCK_ROWS]
        leaves = np.empty((len(block), len(trees)), np.int32)
        find_leaves(block, forest, trees, leaves)
        _add_leaves(leaves, forest.roots, forest.value, margins, first_row + first)
