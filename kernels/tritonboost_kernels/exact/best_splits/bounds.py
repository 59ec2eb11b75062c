"""Triton code for the most that a split within each run could gain.

Gains vary slowly along a column, so most runs lie far below their node's best split. Skipping those
changes no result, and spares the gather of their rows.
"""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY
from tritonboost_kernels.common.elementary.kernel import divide
from tritonboost_kernels.common.gain.kernel import load_parent
from tritonboost_kernels.exact.entries.kernel import load_carry, locate_tile
from tritonboost_kernels.records import Layout, Nodes, Regularisation, TileRuns
from tritonboost_kernels.tuning import await_inputs, config, tuned

_LEEWAY = tl.constexpr(1 + 2**-16)  # far more than the rounding errors of a score


@triton.jit
def _most_score(gradient, hessian, reg_lambda):
    """A child's score with no constraints. It is convex only where the hessian is positive."""
    gradient, hessian = gradient.to(tl.float32), hessian.to(tl.float32)
    return tl.where(hessian > 0, divide(gradient * gradient, hessian + reg_lambda), INFINITY)


@tuned([config(4, BLOCK_RUNS=128)], key=[], overlapped=True)
def _bound_gains_kernel(
    layout, runs, rules, monotone_ptr, nodes, bounds_ptr, n_runs, BLOCK_RUNS: tl.constexpr
):
    """One program owns a block of runs in one direction.

    Within one node, the sums that a scan passes lie in a rectangle, by `runs.ranges`. A split's
    score is convex in them, so it is greatest in a corner. An L1 penalty and bounds on the weights
    only lower it.
    """
    await_inputs()
    run = tl.minimum(tl.program_id(0) * BLOCK_RUNS + tl.arange(0, BLOCK_RUNS), n_runs - 1)
    missing_left = tl.program_id(1)
    feature, first_tile, n_tiles = locate_tile(layout, run // 2)
    is_last = run == 2 * first_tile + (1 - missing_left) * (2 * n_tiles - 1)
    before = load_carry(runs, run, missing_left, n_runs)
    after = load_carry(
        runs, tl.where(is_last, run, run + 1 - 2 * missing_left), missing_left, n_runs
    )
    ranges_ptr = runs.ranges + 4 * run
    is_known = (tl.load(ranges_ptr + 2) | tl.load(ranges_ptr + 3)) != 0
    is_known &= ~is_last & (before[0] == after[0]) & (before[0] >= 0)

    parent = load_parent(rules, nodes, 0, tl.maximum(before[0], 0), monotone_ptr is not None)
    most = tl.zeros([BLOCK_RUNS], tl.float32)
    for corner in tl.static_range(4):
        gradient, hessian = tl.load(ranges_ptr + corner % 2), tl.load(ranges_ptr + 2 + corner // 2)
        gradient = tl.where(missing_left > 0, after[1] - gradient, before[1] + gradient)
        hessian = tl.where(missing_left > 0, after[2] - hessian, before[2] + hessian)
        rest = _most_score(parent[0] - gradient, parent[1] - hessian, parent[3])
        most = tl.maximum(most, _most_score(gradient, hessian, parent[3]) + rest)
    bound = tl.where(is_known, most * _LEEWAY - parent[2], INFINITY)
    is_tried = missing_left + tl.load(layout.tries_right + feature) > 0
    bound = tl.where(is_tried & (tl.load(runs.size + run) > 0), bound, -INFINITY)
    tl.store(bounds_ptr + missing_left * n_runs + run, bound)


def bound_gains(
    layout: Layout,
    runs: TileRuns,
    rules: Regularisation,
    monotone: torch.Tensor | None,
    nodes: Nodes,
) -> torch.Tensor:
    """A bound on each run's gains: float32 (missing left, runs).

    It is infinite unless the run lies inside its carried node, and -inf if it has nothing to scan.
    """
    n_runs = len(runs.size)
    bounds = runs.size.new_empty((2, n_runs), dtype=torch.float32)
    _bound_gains_kernel[lambda tile: (triton.cdiv(n_runs, tile["BLOCK_RUNS"]), 2)](
        layout, runs, rules, monotone, nodes, bounds, n_runs
    )
    return bounds
