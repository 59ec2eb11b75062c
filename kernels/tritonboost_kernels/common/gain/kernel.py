"""Triton code for leaf weights and split gains, as XGBoost defines them."""

import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import divide


@triton.jit
def newton_step(gradient, hessian, reg_lambda, reg_alpha):
    """The regularised Newton step, -G / (H + reg_lambda); see `reference.newton_step`."""
    return divide(-_shrink(gradient, reg_alpha), hessian + reg_lambda)


@triton.jit
def node_weight(gradient, hessian, rules, tree, low, high):
    """Each node's Newton step in float64, clipped to its bounds; see `reference.node_weight`."""
    gradient, hessian = gradient.to(tl.float64), hessian.to(tl.float64)
    has_min_weight = hessian.to(tl.float32) >= tl.load(rules.min_child_weight + tree).to(tl.float32)
    reg_lambda, reg_alpha = tl.load(rules.reg_lambda + tree), tl.load(rules.reg_alpha + tree)
    step = newton_step(gradient, hessian, reg_lambda, reg_alpha)
    return clip(tl.where(has_min_weight, step, 0.0), low, high)


@triton.jit
def weight_and_score(gradient, hessian, reg_lambda, reg_alpha, low, high, BOUNDED: tl.constexpr):
    """A node's weight, and its score: twice the fall in loss at that weight; see the reference."""
    if BOUNDED:
        weight = clip(newton_step(gradient, hessian, reg_lambda, reg_alpha), low, high)
        linear = gradient * weight + reg_alpha * tl.abs(weight)
        score = -(2 * linear + (hessian + reg_lambda) * weight * weight)
    else:
        weight = tl.zeros_like(gradient)
        shrunk = _shrink(gradient, reg_alpha)
        score = divide(shrunk * shrunk, hessian + reg_lambda)
    return weight, score


@triton.jit
def load_parent(rules, nodes, tree, node, BOUNDED: tl.constexpr):
    """Load the sums, score, regularisation and bounds that `split_gain` needs of a node.

    `node` is a flat index: `tree * capacity` plus the node's number.
    """
    reg_lambda = tl.load(rules.reg_lambda + tree).to(tl.float32)
    reg_alpha = tl.load(rules.reg_alpha + tree).to(tl.float32)
    min_child_weight = tl.load(rules.min_child_weight + tree).to(tl.float32)
    low = tl.load(nodes.bounds + 2 * node).to(tl.float32)
    high = tl.load(nodes.bounds + 2 * node + 1).to(tl.float32)
    gradient, hessian = tl.load(nodes.sums + 2 * node), tl.load(nodes.sums + 2 * node + 1)
    _, score = weight_and_score(
        gradient.to(tl.float32), hessian.to(tl.float32), reg_lambda, reg_alpha, low, high, BOUNDED
    )
    return gradient, hessian, score, reg_lambda, reg_alpha, min_child_weight, low, high


@triton.jit
def split_gain(gradient, hessian, valid, parent, direction, BOUNDED: tl.constexpr):
    """The gain of splits with these left sums, 0 unless valid; see `reference.split_gain`.

    `parent` is the result of `load_parent`.
    """
    all_gradient, all_hessian, score, reg_lambda, reg_alpha, min_child_weight, low, high = parent
    left_hessian, right_hessian = hessian.to(tl.float32), (all_hessian - hessian).to(tl.float32)
    valid &= tl.minimum(left_hessian, right_hessian) >= min_child_weight
    # An empty child would send its whole warp down the slow path of IEEE division.
    left_gradient = tl.where(valid, gradient.to(tl.float32), 1.0)
    right_gradient = tl.where(valid, (all_gradient - gradient).to(tl.float32), 1.0)
    left_weight, left_score = weight_and_score(
        left_gradient, left_hessian, reg_lambda, reg_alpha, low, high, BOUNDED
    )
    right_weight, right_score = weight_and_score(
        right_gradient, right_hessian, reg_lambda, reg_alpha, low, high, BOUNDED
    )
    if BOUNDED:
        valid &= ~(direction * (right_weight - left_weight) < 0)
    gain = left_score + right_score - score
    return tl.where(valid & (tl.abs(gain) < INFINITY), gain, 0.0)


@triton.jit
def store_child_bounds(left_ptr, low, high, direction, left, right, mask):
    """Store the bounds on two children's weights; see `reference.child_bounds`.

    `left_ptr` points to the left child's bounds, and the right child's follow them.
    """
    middle = (left + right) * 0.5
    tl.store(left_ptr, tl.where(direction < 0, middle, low), mask)
    tl.store(left_ptr + 1, tl.where(direction > 0, middle, high), mask)
    tl.store(left_ptr + 2, tl.where(direction > 0, middle, low), mask)
    tl.store(left_ptr + 3, tl.where(direction < 0, middle, high), mask)


@triton.jit
def clip(weight, low, high):
    """Clip `weight` to its bounds. The result is never -0; see `reference.clip`."""
    return tl.minimum(tl.maximum(weight, low), high) + 0.0


@triton.jit
def _shrink(gradient, reg_alpha):
    return gradient - tl.minimum(tl.maximum(gradient, -reg_alpha), reg_alpha)
