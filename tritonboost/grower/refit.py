"""Better weights for the leaves of grown trees, from the sampled rows that reach them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tritonboost.data.dataset import Dataset
from tritonboost.grower.context import Context
from tritonboost.objectives.averages import integer_weights
from tritonboost.schedule import Stage
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.common.hashing.reference import Purpose
from tritonboost_kernels.records import Array

_MANY_NODES = 1 << 15


def quantile_stages(context: Context, levels: np.ndarray, data: Dataset) -> Iterator[Stage]:
    """Each leaf takes a quantile of its rows' residuals."""
    backend, rows, grown = context.backend, context.rows, context.grown
    ops, shape = backend.ops, tuple(grown.left.shape)
    digit_bits = 8 if shape[0] * shape[1] < _MANY_NODES else 4  # more passes, for less memory
    counts = backend.zeros((*shape, 2, 1 << digit_bits), np.int64)
    search = backend.zeros((*shape, 5), np.int64)
    levels = backend.upload(levels)
    weights = (
        None
        if data.weights is None
        else backend.upload(integer_weights(data.weights)[data.own_rows])
    )
    leaves = backend.zeros(rows.margins.shape, np.int32)

    def refit() -> None:
        _locate_rows(context, leaves)
        for shift in reversed(range(0, 32, digit_bits)):
            ops.count_residuals(rows.margins, rows.targets, weights, leaves, search, shift, counts)
            backend.workers.all_reduce(counts)
            ops.pick_digits(counts, levels, shift, search, grown, weighted=weights is not None)
        if context.is_monotone:
            ops.order_leaves(context.monotone, context.limits, grown)

    yield refit


def newton_stages(context: Context, n_steps: int) -> Iterator[Stage]:
    """Further steps, each from the derivatives at the margins plus the whole weights so far."""
    backend, rows, grown = context.backend, context.rows, context.grown
    ops, derivatives, sums = backend.ops, context.derivatives, _allocate_sums(context)
    leaves = backend.zeros(rows.margins.shape, np.int32)
    trial = backend.zeros(rows.margins.shape, np.float32)
    bits = magnitude_bits(context.plan.n_all_rows, high_precision=True)

    def try_weights() -> None:
        trial[:] = rows.margins
        ops.walk_trees(rows.table, grown, 1.0, trial)

    def step() -> None:
        ops.sum_by_leaf(derivatives.values, derivatives.maxima, bits, leaves, sums)
        backend.workers.all_reduce(sums)
        ops.take_newton_steps(
            sums, derivatives.maxima, bits, context.settings, context.limits, grown
        )

    yield partial(_locate_rows, context, leaves)
    for _ in range(n_steps):
        yield try_weights
        yield from derivatives.stages(trial)
        yield step


def centring_stages(context: Context, weights: np.ndarray | None) -> Iterator[Stage]:
    """Pairwise losses do not see a shift of all scores, so nothing else would stop their drift."""
    backend, n_rows, sums = context.backend, context.plan.n_rows, _allocate_sums(context)
    leaves = backend.zeros((1, n_rows), np.int32)
    masses = np.zeros((1, 2, n_rows), np.float32)
    masses[0, 0] = 1 if weights is None else weights
    maxima = backend.workers.all_reduce(backend.upload(masses.max(axis=2).view(np.int32)), "max")
    masses, bits = (
        backend.upload(masses),
        magnitude_bits(context.plan.n_all_rows, high_precision=True),
    )

    def centre() -> None:
        _locate_rows(context, leaves)
        backend.ops.sum_by_leaf(masses, maxima, bits, leaves, sums)
        backend.workers.all_reduce(sums)
        backend.ops.centre_tree(sums, context.grown)

    yield centre


def _allocate_sums(context: Context) -> Array:
    n_outputs, capacity = context.grown.left.shape
    n_copies = min(max(_MANY_NODES // (n_outputs * capacity), 1), 32)
    return context.backend.zeros((n_copies, n_outputs, capacity, 2), np.int64)


def _locate_rows(context: Context, leaves: Array) -> None:
    context.backend.ops.locate_rows(
        context.rows.table, context.grown, context.streams[Purpose.ROWS], context.row_share, leaves
    )
