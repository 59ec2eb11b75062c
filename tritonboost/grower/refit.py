"""Better weights for the leaves of grown trees, from the sampled rows that reach them.

Each function gives the stages to run after a round's trees have grown. `rows` are the training
rows on the device.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tritonboost.backends.schedule import Stage
from tritonboost.data.rows import Rows
from tritonboost.grower.sampling import RunSampling
from tritonboost.grower.settings import Growth
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.records import Array

_MANY_NODES = 1 << 15


def quantile_stages(
    growth: Growth, rows: Rows, levels: np.ndarray, weights: np.ndarray | None
) -> Iterator[Stage]:
    """Give each leaf a quantile of its rows' residuals.

    `levels` is float32 (outputs,), and `weights` are the rows' as int64.
    """
    backend, trees = growth.backend, growth.trees
    ops, shape = backend.ops, tuple(trees.left.shape)
    digit_bits = 8 if shape[0] * shape[1] < _MANY_NODES else 4  # more passes, for less memory
    counts = backend.zeros((*shape, 2, 1 << digit_bits), np.int64)
    search = backend.zeros((*shape, 5), np.int64)
    levels, weights = backend.upload(levels), backend.upload_all(weights)
    leaves = backend.zeros(rows.margins.shape, np.int32)

    def refit() -> None:
        _locate_rows(growth, rows, leaves)
        for shift in reversed(range(0, 32, digit_bits)):
            ops.count_residuals(rows.margins, rows.targets, weights, leaves, search, shift, counts)
            backend.all_reduce(counts)
            ops.pick_digits(counts, levels, shift, search, trees, weighted=weights is not None)
        if growth.rules.is_monotone:
            ops.order_leaves(growth.rules.monotone, growth.limits, trees)

    yield refit


def newton_stages(growth: Growth, rows: Rows, n_steps: int) -> Iterator[Stage]:
    """Take more Newton steps, each from the derivatives at the margins plus the leaves so far."""
    backend, trees = growth.backend, growth.trees
    ops, derivatives, sums = backend.ops, growth.derivatives, _allocate_sums(growth)
    leaves = backend.zeros(rows.margins.shape, np.int32)
    trial = backend.zeros(rows.margins.shape, np.float32)
    bits = magnitude_bits(growth.plan.n_summed_rows, high_precision=True)

    def try_weights() -> None:
        trial[:] = rows.margins
        ops.walk_trees(rows.table, trees, 1.0, trial)

    def step() -> None:
        ops.sum_by_leaf(derivatives.values, derivatives.maxima, bits, leaves, sums)
        backend.all_reduce(sums)
        ops.take_newton_steps(
            sums, derivatives.maxima, bits, growth.rules.regularisation, growth.limits, trees
        )

    yield partial(_locate_rows, growth, rows, leaves)
    for _ in range(n_steps):
        yield try_weights
        yield from derivatives.stages(trial)
        yield step


def centring_stages(growth: Growth, rows: Rows, weights: np.ndarray | None) -> Iterator[Stage]:
    """Shift a tree so that its mean over the rows, under float32 `weights`, is 0.

    Pairwise losses do not see a shift of all scores, so nothing else would stop their drift.
    """
    backend, n_rows, sums = growth.backend, growth.plan.n_rows, _allocate_sums(growth)
    leaves = backend.zeros((1, n_rows), np.int32)
    masses = np.zeros((1, 2, n_rows), np.float32)
    masses[0, 0] = 1 if weights is None else weights
    maxima = backend.all_reduce(backend.upload(masses.max(axis=2).view(np.int32)), "max")
    masses = backend.upload(masses)
    bits = magnitude_bits(growth.plan.n_summed_rows, high_precision=True)

    def centre() -> None:
        _locate_rows(growth, rows, leaves)
        backend.ops.sum_by_leaf(masses, maxima, bits, leaves, sums)
        backend.all_reduce(sums)
        backend.ops.centre_tree(sums, growth.trees)

    yield centre


def _allocate_sums(growth: Growth) -> Array:
    n_outputs, capacity = growth.trees.left.shape
    n_copies = min(max(_MANY_NODES // (n_outputs * capacity), 1), 32)
    return growth.backend.zeros((n_copies, n_outputs, capacity, 2), np.int64)


def _locate_rows(growth: Growth, rows: Rows, leaves: Array) -> None:
    sampling = growth.sampling
    assert isinstance(sampling, RunSampling)  # a run with refits is never stacked
    growth.backend.ops.locate_rows(
        rows.table, growth.trees, sampling.rows, sampling.row_share, leaves
    )
