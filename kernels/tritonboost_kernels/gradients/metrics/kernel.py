"""Triton code for summing a pointwise metric over an evaluation set."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY, N_BUCKETS
from tritonboost_kernels.common.elementary.kernel import exp64, log64
from tritonboost_kernels.common.exact_sum.kernel import add_terms
from tritonboost_kernels.gradients.metrics.reference import LEAST_LOGGED
from tritonboost_kernels.prediction.link.kernel import link_value
from tritonboost_kernels.tuning import config, size_class, tuned

_LEAST_LOGGED = tl.constexpr(LEAST_LOGGED)


@triton.jit
def _class_loss(margins_ptr, label, inside, n_rows, n_outputs, METRIC: tl.constexpr):
    largest = tl.full(label.shape, -INFINITY, tl.float64)
    likeliest = tl.zeros_like(label)
    for output in range(n_outputs):
        margin = tl.load(margins_ptr + output * n_rows, inside, 0.0).to(tl.float64)
        likeliest = tl.where(margin > largest, output, likeliest)
        largest = tl.maximum(largest, margin)
    if METRIC == "merror":
        loss = (likeliest != label).to(tl.float64)
    else:
        total = tl.zeros_like(largest)
        for output in range(n_outputs):
            total += exp64(
                tl.load(margins_ptr + output * n_rows, inside, 0.0).to(tl.float64) - largest
            )
        own = tl.load(margins_ptr + label * n_rows, inside, 0.0).to(tl.float64)
        loss = log64(total) - (own - largest)
    return loss


@triton.jit
def _loss(setting, margin, value, target, METRIC: tl.constexpr):
    error = value - target
    if METRIC == "rmse":
        loss = error * error
    elif METRIC == "rmsle":
        error = log64(1 + tl.maximum(value, _LEAST_LOGGED)) - log64(1 + target)
        loss = error * error
    elif METRIC == "mae":
        loss = tl.abs(error)
    elif METRIC == "mape":
        loss = tl.abs(error) / tl.abs(target)
    elif METRIC == "mphe":
        ratio = error / setting
        loss = error * error / (tl.sqrt(1 + ratio * ratio) + 1)
    elif METRIC == "quantile":
        loss = error * tl.where(error >= 0, 1 - setting, -setting)
    elif METRIC == "logloss":
        loss = tl.maximum(margin, 0.0) - target * margin + log64(1 + exp64(-tl.abs(margin)))
    elif METRIC == "error":
        loss = tl.where(value > setting, 1 - target, target)
    elif METRIC == "poisson-nloglik":
        loss = value - target * margin
    elif METRIC == "gamma-nloglik":
        loss = target / value + margin
    elif METRIC == "gamma-deviance":
        loss = 2 * (margin - log64(target) + target / value - 1)
    else:
        tl.static_assert(METRIC == "tweedie-nloglik")
        mean_term = exp64((2 - setting) * margin) / (2 - setting)
        loss = mean_term - target * exp64((1 - setting) * margin) / (1 - setting)
    return loss


@tuned(
    [config(4, BLOCK_ROWS=256), config(8, BLOCK_ROWS=512)],
    key=["size_class", "METRIC"],
    restore_value=["buckets_ptr"],
)
def _sum_losses_kernel(
    settings_ptr, margins_ptr, targets_ptr, weights_ptr, buckets_ptr, n_rows, n_outputs, n_targets,
    size_class, METRIC: tl.constexpr, LINK: tl.constexpr, STACKED: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows of one output, or under softmax of all outputs.

    The link, the loss and the sum are fused, so no prediction or loss is ever stored. If runs
    are `STACKED`, the grid has an axis for them.
    """
    n_rows, output = n_rows.to(tl.int64), tl.program_id(1)
    if STACKED:
        run = tl.program_id(2)
        settings_ptr += run * n_outputs
        margins_ptr += run * n_outputs * n_rows
        targets_ptr += run * n_targets * n_rows
        weights_ptr += run * n_rows
        buckets_ptr += run * N_BUCKETS
    row = tl.program_id(0) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    target = tl.load(targets_ptr + tl.minimum(output, n_targets - 1) * n_rows + row, inside, 0.0)
    if LINK == "softmax":
        loss = _class_loss(
            margins_ptr + row, target.to(tl.int32), inside, n_rows, n_outputs, METRIC
        )
    else:
        margin = tl.load(margins_ptr + output * n_rows + row, inside, 0.0).to(tl.float64)
        setting = tl.load(settings_ptr + output).to(tl.float64)
        loss = _loss(setting, margin, link_value(margin, LINK), target.to(tl.float64), METRIC)
    if weights_ptr is not None:
        loss *= tl.load(weights_ptr + row, inside, 0.0).to(tl.float64)
    add_terms(loss, inside, buckets_ptr)


def sum_losses(
    metric: str,
    link: str,
    settings: torch.Tensor,
    margins: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor | None,
    buckets: torch.Tensor,
) -> None:
    """Add each row's weighted loss under `metric` to an exact sum; see `reference.sum_losses`."""
    n_outputs, n_rows = margins.shape
    layers = 1 if link == "softmax" else n_outputs
    _sum_losses_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), layers)](
        settings, margins, targets, weights, buckets, n_rows, n_outputs, len(targets),
        size_class(margins.numel()), metric, link, False,
    )  # fmt: skip


def sum_run_losses(
    metric: str,
    link: str,
    settings: torch.Tensor,
    margins: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    buckets: torch.Tensor,
) -> None:
    """`sum_losses` for several runs in one launch; see the reference."""
    n_runs, n_outputs, n_rows = margins.shape
    layers = 1 if link == "softmax" else n_outputs
    _sum_losses_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]), layers, n_runs)](
        settings, margins, targets, weights, buckets, n_rows, n_outputs, targets.shape[1],
        size_class(margins.numel()), metric, link, True,
    )  # fmt: skip
