"""Triton code for the gradient and hessian of each pointwise loss."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import divide, exp32
from tritonboost_kernels.gradients.derivatives import reference
from tritonboost_kernels.tuning import await_inputs, config, size_class, tuned

_LEAST_HESSIAN = tl.constexpr(reference.LEAST_HESSIAN)
_HUBER_LIMIT = tl.constexpr(reference.HUBER_LIMIT)


@triton.jit
def _softmax_terms(margins_ptr, inside, n_rows, n_outputs):
    """Each row's largest margin, and the sum of `exp(margin - largest)` over its outputs."""
    largest = tl.full(inside.shape, -INFINITY, tl.float32)
    for output in range(n_outputs):
        largest = tl.maximum(largest, tl.load(margins_ptr + output * n_rows, inside, 0.0))
    total = tl.zeros(inside.shape, tl.float32)
    for output in range(n_outputs):
        total += exp32(tl.load(margins_ptr + output * n_rows, inside, 0.0) - largest)
    return largest, total


@triton.jit
def raise_maximum(maximum_ptr, value, inside):
    """Raise the bits of the largest magnitude to those of a block of float32 values."""
    magnitude = tl.where(inside, value.to(tl.int32, bitcast=True) & 0x7FFFFFFF, 0)
    tl.atomic_max(maximum_ptr, tl.max(magnitude), sem="relaxed")


@triton.jit
def store_derivatives(derivatives_ptr, maximum_ptr, value, inside):
    """Store a block of float32 gradients or hessians, and raise the bits of their maximum."""
    tl.store(derivatives_ptr, value, inside)
    raise_maximum(maximum_ptr, value, inside)


@triton.jit
def derive(setting, margin, target, LOSS: tl.constexpr):
    """The gradient and hessian of the losses that take each output by itself."""
    hessian = tl.full(margin.shape, 1.0, tl.float32)
    if LOSS == "squared_error":
        gradient = margin - target
    elif LOSS == "absolute_error":
        gradient = (margin > target).to(tl.float32) - (margin < target).to(tl.float32)
    elif LOSS == "quantile":
        gradient = tl.where(margin >= target, 1 - setting, -setting)
    elif LOSS == "huber":
        ratio = tl.minimum(
            tl.maximum(divide(margin - target, setting), -_HUBER_LIMIT), _HUBER_LIMIT
        )
        root = tl.sqrt_rn(1 + ratio * ratio)
        gradient, hessian = divide(ratio * setting, root), divide(1.0, root * root * root)
    elif LOSS == "poisson":
        gradient, hessian = exp32(margin) - target, exp32(margin + setting)
    elif LOSS == "gamma":
        hessian = target * exp32(-margin)
        gradient = 1 - hessian
    elif LOSS == "tweedie":
        mean_term = exp32((2 - setting) * margin)
        target_term = target * exp32((1 - setting) * margin)
        gradient = mean_term - target_term
        hessian = (2 - setting) * mean_term + (setting - 1) * target_term
    elif LOSS == "logloss":
        probability = divide(1.0, 1 + exp32(-margin))
        gradient = probability - target
        hessian = tl.maximum(probability * (1 - probability), _LEAST_HESSIAN)
    else:
        tl.static_assert(LOSS == "given")
        gradient, hessian = margin, target
    return gradient, hessian


@tuned(
    [config(4, BLOCK_ROWS=512), config(8, BLOCK_ROWS=2048)],
    key=["size_class", "LOSS"],
    overlapped=True,
)
def _gradients_kernel(
    settings_ptr, margins_ptr, targets_ptr, weights_ptr, derivatives_ptr, maxima_ptr, n_rows,
    n_outputs, n_targets, size_class, LOSS: tl.constexpr, STACKED: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows, for all outputs. If runs are `STACKED`, of one run.

    It streams through contiguous memory, and finds the maxima on the way with one atomic for each
    block, so no separate reduction is launched. The loss is chosen when the kernel compiles.
    """
    await_inputs()
    n_rows = n_rows.to(tl.int64)
    if STACKED:
        run = tl.program_id(1)
        settings_ptr += run * n_outputs
        margins_ptr += run * n_outputs * n_rows
        targets_ptr += run * n_targets * n_rows
        weights_ptr += run * n_rows
        derivatives_ptr += 2 * run * n_outputs * n_rows
        maxima_ptr += 2 * run * n_outputs
    # Backwards: the cache holds the last margins written, and rounding reads the first rows next.
    row = (tl.num_programs(0) - 1 - tl.program_id(0)) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    if LOSS == "softmax":
        largest, total = _softmax_terms(margins_ptr + row, inside, n_rows, n_outputs)

    for output in range(n_outputs):
        margin = tl.load(margins_ptr + output * n_rows + row, inside, 0.0)
        target = tl.load(
            targets_ptr + tl.minimum(output, n_targets - 1) * n_rows + row, inside, 0.0
        )
        if LOSS == "softmax":
            probability = divide(exp32(margin - largest), total)
            gradient = probability - (target == output).to(tl.float32)
            hessian = tl.maximum(2 * probability * (1 - probability), _LEAST_HESSIAN)
        else:
            gradient, hessian = derive(tl.load(settings_ptr + output), margin, target, LOSS)
        if weights_ptr is not None:
            weight = tl.load(weights_ptr + row, inside, 0.0)
            gradient *= weight
            hessian *= weight
        first = derivatives_ptr + 2 * output * n_rows + row
        store_derivatives(first, maxima_ptr + 2 * output, gradient, inside)
        store_derivatives(first + n_rows, maxima_ptr + 2 * output + 1, hessian, inside)


def compute_gradients(
    loss: str,
    settings: torch.Tensor,
    margins: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor | None,
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
) -> None:
    """Compute each row's weighted gradient and hessian, and their maxima; see the reference."""
    n_outputs, n_rows = margins.shape
    maxima.zero_()
    _gradients_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        settings, margins, targets, weights, derivatives, maxima, n_rows, n_outputs, len(targets),
        size_class(n_rows), loss, False,
    )  # fmt: skip


def compute_run_gradients(
    loss: str,
    settings: torch.Tensor,
    margins: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    derivatives: torch.Tensor,
    maxima: torch.Tensor,
) -> None:
    """`compute_gradients` for several runs in one launch; see the reference."""
    n_runs, n_outputs, n_rows = margins.shape
    maxima.zero_()
    _gradients_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), n_runs)](
        settings, margins, targets, weights, derivatives, maxima, n_rows, n_outputs,
        targets.shape[1], size_class(n_runs * n_rows), loss, True,
    )  # fmt: skip
