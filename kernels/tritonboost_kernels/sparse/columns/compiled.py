"""Numba code for reading sparse columns, and for the gain of one split at a time."""

import numpy as np
from numba import float32, int16, int64

from tritonboost_kernels.common.gain.compiled import Parent
from tritonboost_kernels.common.routing.compiled import goes_right
from tritonboost_kernels.cpu.borrowing import borrowing
from tritonboost_kernels.records import Gradients

NO_MONOTONE = np.zeros(0, np.int32)
_NO_WIDE = np.zeros((0, 0, 2), np.int64)


def wide_of(gradients: Gradients) -> np.ndarray:
    """`gradients.wide`, empty in place of None."""
    return _NO_WIDE if gradients.wide is None else gradients.wide


@borrowing
def read_pair(pairs, wide, tree, row):
    """A row's gradient and hessian."""
    if len(wide):
        return wide[tree, row, 0], wide[tree, row, 1]
    return int64(pairs[tree, row] >> 16), int64(int16(pairs[tree, row]))


@borrowing
def column_of(columns, tree, feature):
    """The column that a tree reads for a feature."""
    return int64(columns[min(tree, len(columns) - 1), feature])


@borrowing
def find_strays(table, tree, split):
    """Two ranges of entries that hold a split's strays, and whether absent values go left."""
    column = column_of(table.columns, tree, split >> 9)
    first_cell, stop_cell = table.first_cell[column], table.first_cell[column + 1]
    first_right, stop = table.start[first_cell + (split & 255)], table.start[stop_cell]
    first_left = table.start[stop_cell - (split >> 8 & 1)]
    if goes_right(table.absent[column], split):
        return ((table.start[first_cell], first_right), (first_left, stop)), False
    return ((first_right, first_left), (stop, stop)), True


@borrowing
def read_parent(sums, bounds, rules, is_bounded, tree, node):
    """A node that is being split. `sums` and `bounds` are those of `Nodes`."""
    return Parent(
        sums[tree, node, 0], sums[tree, node, 1], float32(rules.reg_lambda[tree]),
        float32(rules.reg_alpha[tree]), float32(rules.min_child_weight[tree]), is_bounded,
        float32(bounds[tree, node, 0]), float32(bounds[tree, node, 1]),
    )  # fmt: skip


@borrowing
def _clip(value, least, greatest):
    value = value if value > least else least
    return value if value < greatest else greatest


@borrowing
def weight_and_score(gradient, hessian, parent):
    """As in `common.gain`, whose code is for vectors. The sums are int64."""
    total, hessian = float32(gradient), float32(hessian) + parent.reg_lambda
    shrunk = total - _clip(total, -parent.reg_alpha, parent.reg_alpha)
    if not parent.is_bounded:
        return shrunk, shrunk * shrunk / hessian
    weight = _clip(-shrunk / hessian, parent.least, parent.greatest)
    linear = total * weight + abs(weight) * parent.reg_alpha
    return weight, -(linear * float32(2) + hessian * weight * weight)


@borrowing
def split_gain(gradient, hessian, parent, parent_score, direction):
    """The gain of a split whose left child has these sums, or 0 if it is not valid."""
    other_gradient, other_hessian = parent.gradient - gradient, parent.hessian - hessian
    if float32(min(hessian, other_hessian)) < parent.min_child_weight:
        return float32(0)
    left_weight, left_score = weight_and_score(gradient, hessian, parent)
    right_weight, right_score = weight_and_score(other_gradient, other_hessian, parent)
    gain = left_score + right_score - parent_score
    if parent.is_bounded and (right_weight - left_weight) * direction < 0:
        return float32(0)
    return gain if abs(gain) < np.inf else float32(0)
