"""Margins, targets and rounded gradients, for cases."""

from typing import Literal

import numpy as np

from tritonboost_kernels.cases import Call, Size
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.common.samples import find_maxima, make_stream, make_weights
from tritonboost_kernels.records import Gradients

# How a grower keeps its rows; see `Gradients`.
RowLayout = Literal["sifted", "partitioned", "by row"]


def make_loss_inputs(
    size: Size, outputs: int, classes: int, weighted: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
    """Settings, margins, targets and weights. With 0 `classes` the targets are positive numbers."""
    rng, shape = size.rng(), (1, size.rows)
    margins = rng.standard_normal((outputs, size.rows), np.float32)
    targets = rng.integers(0, classes, shape) if classes else rng.uniform(0.1, 3, shape)
    weights = make_weights(size) if weighted else None
    return np.full(outputs, 0.75, np.float32), margins, targets.astype(np.float32), weights


def make_run_inputs(size: Size, outputs: int, classes: int, runs: int) -> list[np.ndarray]:
    """Weighted `make_loss_inputs` that differ between runs, with the run as their first axis."""
    inputs = (
        make_loss_inputs(size._replace(nodes=run), outputs, classes, True) for run in range(runs)
    )
    return [np.array(each) for each in zip(*inputs, strict=True)]


def rounding_call(
    derivatives: np.ndarray,
    layout: RowLayout,
    high: bool,
    share: int | None = None,
    units: np.ndarray | None = None,
) -> Call:
    """A call of `round_gradients`, in `high` precision or not, for a grower of that `layout`."""
    n_trees, _, n_rows = derivatives.shape
    gradients = Gradients(
        entries=np.zeros((n_trees, n_rows * (2 if layout == "partitioned" else 1)), np.int64),
        pairs=np.zeros((n_trees, n_rows), np.int32) if layout == "sifted" else None,
        wide=np.zeros((n_trees, n_rows, 2), np.int64) if high else None,
        scales=np.zeros((n_trees, 2)),
        totals=np.zeros((n_trees, 2), np.int64),
        n_sampled=np.zeros(n_trees, np.int32),
    )
    return Call(
        derivatives, find_maxima(derivatives), make_stream(1), make_stream(2, units), share, 0,
        magnitude_bits(n_rows, high), gradients, by_row=layout == "by row",
    )  # fmt: skip
