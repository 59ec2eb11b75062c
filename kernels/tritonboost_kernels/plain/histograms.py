"""Gradients as integers, and their sums by node, feature and bin."""

from typing import Any

import numpy as np

from tritonboost_kernels.gradients.quantize.reference import Quantized
from tritonboost_kernels.plain.arrays import Arrays, count_parts, plain, read_count
from tritonboost_kernels.plain.layouts import Rows, list_segments, read_rows
from tritonboost_kernels.records import N_BINS, Array, Bins, Gradients, padded_width


@plain
def quantize(gradient: Any, hessian: Any, seed: int = 0) -> Quantized:
    """Round gradients and hessians to 16-bit integers, whose sums do not depend on order.

    Each is scaled by the power of two that takes its largest magnitude just under 2**15, and then
    rounded up or down at random in proportion to its fraction, so that sums are unbiased.

    - `gradient`, `hessian`: finite numbers (rows,), read as float32.
    - `seed`: of the rounding, from 0 to 2**32 - 1.
    """
    on, seed = Arrays(gradient), read_count("seed", seed, 0, 2**32 - 1)
    gradient = on.floats("gradient", gradient, ["rows"])
    hessian = on.floats("hessian", hessian, [n_rows := gradient.shape[0]])
    if not n_rows:
        return Quantized(on.empty(0, np.int16), on.empty(0, np.int16), on.full(2, 1, np.float64))

    def expect() -> None:
        on.expect_finite("gradient", gradient)
        on.expect_finite("hessian", hessian)

    maxima = on.empty((2, count_parts(n_rows)), np.int32)
    on.ops.find_magnitudes(gradient, hessian, maxima, on.watch(expect))
    rounded = Quantized(
        on.empty(n_rows, np.int16), on.empty(n_rows, np.int16), on.empty(2, np.float64)
    )
    on.ops.round_to_shorts(gradient, hessian, maxima, seed, rounded)
    on.confirm()
    return rounded


@plain
def histogram(bins: Any, gradient: Any, hessian: Any, node: Any = None, n_nodes: int = 1) -> Array:
    """Sum gradients and hessians by node, feature and bin, to int64 (nodes, features, 256, 2).

    - `bins`: uint8 (rows, features).
    - `gradient`, `hessian`: integers (rows,), as from `quantize`. Beyond 16 bits they take three
      passes. They may have 45 bits and a sign, or fewer if the sum of all rows could overflow.
    - `node`: integers (rows,) from 0 to `n_nodes - 1`. Without it, all rows are in node 0.
    """
    on = Arrays(bins)
    bins = on.bins(bins)
    return sum_by_bin(on, bins, read_rows(on, len(bins), gradient, hessian, node, n_nodes))


def sum_by_bin(on: Arrays, bins: Array, rows: Rows) -> Array:
    """`histogram`, of arguments that have been read."""
    n_rows, n_features = bins.shape
    if not n_rows:
        return on.zeros((rows.n_nodes, n_features, N_BINS, 2), np.int64)
    if rows.node is None:  # the root of a sifted tree, which reads the pairs where they are
        offsets = on.full(rows.n_nodes + 1, n_rows, np.int32)
        offsets[:1] = 0
        gradients = Gradients(on.empty((1, 1), np.int64), rows.pairs, rows.wide, None, None, None)
    else:
        order, offsets = on.group(rows.node, rows.n_nodes)
        gradients = rows.with_entries(on, order, order)
    table = Bins(_pad(on, bins), None, on.empty(n_features, np.int32), None)
    sums = on.empty((rows.n_nodes, 1, N_BINS, 2, padded_width(n_features)), np.int64)
    on.ops.build_histograms(table, gradients, list_segments(on, offsets), sums)
    return on.cast(on.xp.moveaxis(sums[:, 0, :, :, :n_features], 3, 1), np.int64)


def _pad(on: Arrays, bins: Array) -> Array:
    """Whole groups of features, aligned for wide loads. Any byte may stand in the padding."""
    n_rows, n_features = bins.shape
    is_tidy = on.device is not None and bins.is_contiguous()
    is_tidy = is_tidy and bins.data_ptr() % 16 == bins.storage_offset() % 4 == 0
    if is_tidy and n_features == padded_width(n_features):
        return bins
    padded = on.empty((n_rows, padded_width(n_features)), np.uint8)
    if is_tidy and n_features % 4 == 0:  # torch copies an element at a time, however small
        words = on.view(bins.reshape(-1), np.int32).reshape(n_rows, -1)
        on.view(padded, np.int32)[:, : n_features // 4] = words
    else:
        padded[:, :n_features] = bins
    return padded
