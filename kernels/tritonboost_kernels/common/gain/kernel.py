import triton
import triton.language as tl

from tritonboost_kernels.common.elementary.kernel import divide


@triton.jit
def leaf_weight(gradient, hessian, reg_lambda, reg_alpha, max_delta_step):
    weight = divide(-_shrink(gradient, reg_alpha), hessian + reg_lambda)
    return tl.minimum(tl.maximum(weight, -max_delta_step), max_delta_step)


@triton.jit
def leaf_score(gradient, hessian, reg_lambda, reg_alpha, max_delta_step, CLIP: tl.constexpr):
    if CLIP:
        weight = leaf_weight(gradient, hessian, reg_lambda, reg_alpha, max_delta_step)
        linear = gradient * weight + reg_alpha * tl.abs(weight)
        score = -(2 * linear + (hessian + reg_lambda) * weight * weight)
    else:
        shrunk = _shrink(gradient, reg_alpha)
        score = divide(shrunk * shrunk, hessian + reg_lambda)
    return score


@triton.jit
def _shrink(gradient, reg_alpha):
    return gradient - tl.minimum(tl.maximum(gradient, -reg_alpha), reg_alpha)
