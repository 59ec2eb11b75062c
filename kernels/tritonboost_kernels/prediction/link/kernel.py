"""Triton code for turning raw predictions into probabilities, classes and other outputs."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import exp64, log64
from tritonboost_kernels.tuning import config, size_class, tuned


@triton.jit
def link_value(raw, LINK: tl.constexpr):
    """Apply an elementwise link to float64 margins; see `reference.link_value`."""
    if LINK == "sigmoid":
        raw = 1 / (1 + exp64(-raw))
    elif LINK == "exponent":
        raw = exp64(raw)
    elif LINK == "square":
        raw *= tl.abs(raw)
    return raw


@triton.jit
def _load_margin(raw_ptr, inside, label, n_outputs):
    """A single output belongs to the second class, and the first has a margin of 0."""
    output = label - (n_outputs == 1).to(tl.int32)
    return tl.load(raw_ptr + output, inside & (output >= 0), 0.0)


@tuned([config(4, BLOCK_ROWS=128), config(8, BLOCK_ROWS=512)], key=["size_class", "LINK"])
def _link_kernel(
    raw_ptr, result_ptr, n_rows, n_outputs, n_columns, size_class, LINK: tl.constexpr,
    BLOCK_ROWS: tl.constexpr,
):  # fmt: skip
    """One program owns a block of rows, for all outputs.

    A softmax's maximum, sum and division share one launch and need no temporary array.
    """
    row = tl.program_id(0).to(tl.int64) * BLOCK_ROWS + tl.arange(0, BLOCK_ROWS)
    inside = row < n_rows
    raw_ptr += row * n_outputs
    result_ptr += row * n_columns
    if LINK == "exponent" or (LINK == "sigmoid" or LINK == "square"):
        for output in range(n_outputs):
            value = link_value(tl.load(raw_ptr + output, inside, 0.0), LINK)
            tl.store(result_ptr + output, value, inside)
    else:
        n_classes = tl.maximum(n_outputs, 2)
        largest = tl.full([BLOCK_ROWS], -INFINITY, tl.float64)
        likeliest = tl.zeros([BLOCK_ROWS], tl.int32)
        for label in range(n_classes):
            margin = _load_margin(raw_ptr, inside, label, n_outputs)
            likeliest = tl.where(margin > largest, label, likeliest)
            largest = tl.maximum(largest, margin)
        if LINK == "class":
            tl.store(result_ptr, likeliest, inside)
        else:
            total = tl.zeros([BLOCK_ROWS], tl.float64)
            for label in range(n_classes):
                total += exp64(_load_margin(raw_ptr, inside, label, n_outputs) - largest)
            for label in range(n_classes):
                shifted = _load_margin(raw_ptr, inside, label, n_outputs) - largest
                value = exp64(shifted) / total if LINK == "probability" else shifted - log64(total)
                tl.store(result_ptr + label, value, inside)


def apply_link(link: str, raw: torch.Tensor, result: torch.Tensor) -> None:
    """Turn raw margins into predictions with the function `link`; see `reference.apply_link`."""
    n_rows, n_outputs = raw.shape
    _link_kernel[lambda tile: (triton.cdiv(n_rows, tile["BLOCK_ROWS"]),)](
        raw, result, n_rows, n_outputs, result.shape[1], size_class(n_rows), link
    )
