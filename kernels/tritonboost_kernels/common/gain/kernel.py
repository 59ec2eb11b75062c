import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import divide


@triton.jit
def newton_step(gradient, hessian, reg_lambda, reg_alpha):
    return divide(-_shrink(gradient, reg_alpha), hessian + reg_lambda)


@triton.jit
def node_weight(gradient, hessian, rules, tree, low, high):
    gradient, hessian = gradient.to(tl.float64), hessian.to(tl.float64)
    is_heavy = hessian.to(tl.float32) >= tl.load(rules.min_child_weight + tree).to(tl.float32)
    reg_lambda, reg_alpha = tl.load(rules.reg_lambda + tree), tl.load(rules.reg_alpha + tree)
    step = newton_step(gradient, hessian, reg_lambda, reg_alpha)
    return clip(tl.where(is_heavy, step, 0.0), low, high)


@triton.jit
def weight_and_score(gradient, hessian, reg_lambda, reg_alpha, low, high, BOUNDED: tl.constexpr):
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
def store_child_bounds(left_ptr, low, high, direction, left, right, mask):
    """`left_ptr` points to the left child's bounds, and the right child's follow them."""
    middle = (left + right) * 0.5
    tl.store(left_ptr, tl.where(direction < 0, middle, low), mask)
    tl.store(left_ptr + 1, tl.where(direction > 0, middle, high), mask)
    tl.store(left_ptr + 2, tl.where(direction > 0, middle, low), mask)
    tl.store(left_ptr + 3, tl.where(direction < 0, middle, high), mask)


@triton.jit
def clip(weight, low, high):
    return tl.minimum(tl.maximum(weight, low), high) + 0.0


@triton.jit
def _shrink(gradient, reg_alpha):
    return gradient - tl.minimum(tl.maximum(gradient, -reg_alpha), reg_alpha)
