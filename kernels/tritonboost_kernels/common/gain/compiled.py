"""Numba code for leaf weights and split gains; see the reference.

Weights are computed a node at a time, and gains on vectors with a feature in each lane.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, float64

from tritonboost_kernels.cpu.compiling import inlined, internal
from tritonboost_kernels.cpu.vectors import any_lane, full, narrow, view, where

# Between 2**52 and 2**53 a float64 counts in ones, so an integer can be added to its bits.
_MIDDLE = 1.5 * 2.0**52
_MIDDLE_BITS = int(np.float64(_MIDDLE).view(np.int64))


class Parent(NamedTuple):
    """A node being split, and its tree's rules in float32."""

    gradient: np.int64
    hessian: np.int64
    reg_lambda: np.float32
    reg_alpha: np.float32
    min_child_weight: np.float32
    is_bounded: bool
    least: np.float32  # weight
    greatest: np.float32


@internal
def node_weight(gradient, hessian, rules, tree, least, greatest):
    """A node's Newton step in float64 from its int64 sums, clipped to its bounds."""
    step, alpha = 0.0, rules.reg_alpha[tree]
    if float32(float64(hessian)) >= float32(rules.min_child_weight[tree]):
        shrunk = gradient - np.minimum(np.maximum(float64(gradient), -alpha), alpha)
        step = -shrunk / (hessian + rules.reg_lambda[tree])
    return np.minimum(np.maximum(step, least), greatest) + 0.0


@inlined
def _small_to_float64(integers):
    """Exact below 2**51. Most processors have no instruction that converts a vector of int64."""
    return view(integers + _MIDDLE_BITS, float64) - _MIDDLE


@inlined
def _is_large(integers):
    return integers + (1 << 50) & -(1 << 51) != 0


@inlined
def to_float32(integers):
    """int64 rounded once, to the nearest float32.

    A large one loses its lowest 12 bits first. If any was set, so is the lowest bit that is left,
    which is far below float32's last but still breaks a tie.
    """
    shortened = (integers | (integers & 4095) + 4095) >> 12
    large = _small_to_float64(shortened) * 4096.0
    return narrow(where(_is_large(integers), large, _small_to_float64(integers)))


@inlined
def _clip(values, least, greatest):
    values = where(values > least, values, least)
    return where(values < greatest, values, greatest)


@inlined
def weight_and_score(gradient, hessian, parent):
    """Of float32 sums. Without bounds the score needs no weight, and the first result is void."""
    shrunk = gradient - _clip(gradient, -parent.reg_alpha, parent.reg_alpha)
    hessian = hessian + parent.reg_lambda
    if not parent.is_bounded:
        return shrunk, shrunk * shrunk / hessian
    weight = _clip(shrunk * -1 / hessian, parent.least, parent.greatest)
    linear = gradient * weight + where(weight < 0, weight * -1, weight) * parent.reg_alpha
    return weight, (linear * 2 + hessian * weight * weight) * -1


@inlined
def split_gain(gradient, hessian, parent, parent_score, direction):
    """The gains of splits whose left children have these int64 sums; 0 where one is not valid."""
    other_gradient, other_hessian = full(parent.gradient) - gradient, full(parent.hessian) - hessian
    sizes = abs(parent.gradient) | abs(parent.hessian)
    if sizes >> 50 or any_lane(_is_large(gradient) | _is_large(hessian)):
        left = to_float32(gradient), to_float32(hessian)
        right = to_float32(other_gradient), to_float32(other_hessian)
    else:
        left = narrow(_small_to_float64(gradient)), narrow(_small_to_float64(hessian))
        right = narrow(_small_to_float64(other_gradient)), narrow(_small_to_float64(other_hessian))
    left_weight, left_score = weight_and_score(left[0], left[1], parent)
    right_weight, right_score = weight_and_score(right[0], right[1], parent)
    gain = left_score + right_score - parent_score
    if parent.is_bounded:
        gain = where((right_weight - left_weight) * direction < 0, full(float32(0)), gain)
    is_valid = (left[1] >= parent.min_child_weight) & (right[1] >= parent.min_child_weight)
    return where(is_valid & (gain > -np.inf) & (gain < np.inf), gain + 0, 0)
