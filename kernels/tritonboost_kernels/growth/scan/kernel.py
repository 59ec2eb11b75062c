"""Triton code for split evaluation: from histograms to each open node's best split."""

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN, N_BINS
from tritonboost_kernels.common.gain.kernel import load_parent, split_gain
from tritonboost_kernels.common.routing.kernel import encode_candidate, encode_split
from tritonboost_kernels.records import Bins, Constraints, Level, Nodes, Regularisation
from tritonboost_kernels.tuning import await_inputs, config, tuned


@triton.jit
def _load_cells(source, cell, mask):
    """The node's own cells and its sibling's. They stay apart, so that no load is waited for."""
    own_ptr, sibling_ptr, width, subtract = source
    return (
        tl.load(own_ptr + cell, mask, 0),
        tl.load(own_ptr + cell + width, mask, 0),
        tl.load(sibling_ptr + cell, mask & subtract, 0),
        tl.load(sibling_ptr + cell + width, mask & subtract, 0),
    )


@triton.jit
def _subtract(cells):
    gradient, hessian, sibling_gradient, sibling_hessian = cells
    return gradient - sibling_gradient, hessian - sibling_hessian


@triton.jit
def _sum_earlier_runs(source, first_cells, cell, step, inside, RUN: tl.constexpr):
    """For each run of bins, the sums of all the runs before it."""
    gradient, hessian = _subtract(first_cells)
    for index in tl.range(1, RUN, loop_unroll_factor=4):
        next_gradient, next_hessian = _subtract(_load_cells(source, cell + index * step, inside))
        gradient += next_gradient
        hessian += next_hessian
    return tl.cumsum(gradient, 0) - gradient, tl.cumsum(hessian, 0) - hessian


@triton.jit
def _keep_better(best, gain, split, gradient, hessian):
    """Each element keeps its best candidate so far, and that one's left sums."""
    best_candidate, best_gradient, best_hessian = best
    candidate = encode_candidate(gain, split)
    better = (gain > 0) & (candidate > best_candidate)
    return (
        tl.where(better, candidate, best_candidate),
        tl.where(better, gradient, best_gradient),
        tl.where(better, hessian, best_hessian),
    )


@tuned(
    [
        # A small level needs many threads on each feature. A large one has features to spare, and
        # with a single run it reads its histograms only once.
        config(8, RUNS=64, BLOCK_FEATURES=4),
        config(8, maxnreg=128, RUNS=16, BLOCK_FEATURES=16),
        config(1, maxnreg=64, RUNS=1, BLOCK_FEATURES=32),
    ],
    restore_value=["kept_ptr"],
)
def _scan_kernel(
    histograms_ptr, kept_ptr, n_cuts_ptr, has_missing_ptr, level, rules, monotone_ptr, allowed_ptr,
    nodes, left_sums_ptr, gains_ptr, n_directions, n_features, width, capacity, list_length, n_kept,
    size_class, RUNS: tl.constexpr, BLOCK_FEATURES: tl.constexpr,
):  # fmt: skip
    """One program owns an open node and a block of features.

    A feature's bins are cut into `RUNS` runs, and a thread scores one run bin by bin. Features are
    the histogram's last axis, so neighbouring threads read neighbouring cells. Subtraction, prefix
    sums and gains are fused, and the program offers its best split with one atomic maximum.
    """
    await_inputs()  # not overlapped itself, but this lets the next kernel start early
    RUN: tl.constexpr = N_BINS // RUNS
    BOUNDED: tl.constexpr = monotone_ptr is not None
    n_blocks = tl.cdiv(n_features, BLOCK_FEATURES)
    index = tl.program_id(0) // n_blocks
    tree, n_trees = tl.program_id(1).to(tl.int64), tl.num_programs(1)
    feature = tl.program_id(0) % n_blocks * BLOCK_FEATURES + tl.arange(0, BLOCK_FEATURES)[None, :]
    inside = feature < n_features
    root, listed = tree * capacity, tree * list_length + index
    node = root + tl.load(level.node + root + index)
    slot = tl.load(level.slot + root + index)
    sibling_slot = tl.load(level.sibling_slot + root + index)
    has_missing = tl.load(has_missing_ptr + feature, inside, 0) > 0
    n_cuts = tl.load(n_cuts_ptr + feature, inside, -1)
    if allowed_ptr is not None:
        is_allowed = tl.load(allowed_ptr + listed * n_features + feature, inside, 0) > 0
        n_cuts = tl.where(is_allowed, n_cuts, -1)
    direction = 0.0
    if BOUNDED:
        direction = tl.load(monotone_ptr + feature, inside, 0).to(tl.float32)

    if index < tl.load(level.size + tree):
        parent = load_parent(rules, nodes, tree, node, BOUNDED)
        slot_length = width * (2 * N_BINS)
        own = (slot.to(tl.int64) * n_trees + tree) * slot_length
        sibling = (sibling_slot.to(tl.int64) * n_trees + tree) * slot_length
        source = histograms_ptr + own, histograms_ptr + sibling, width, sibling_slot >= 0
        keep = inside & (sibling_slot >= 0) & (slot < n_kept)
        bin_index = tl.arange(0, RUNS)[:, None] * RUN
        cell = bin_index * 2 * width + feature
        ahead = _load_cells(source, cell, inside)

        any_missing = tl.max(has_missing.to(tl.int32)) > 0
        if gains_ptr is not None:
            any_missing = n_directions > 1
            gains_ptr += listed * n_directions * N_BINS * n_features
        missing_cells = _load_cells(source, width * (2 * MISSING_BIN) + feature, has_missing)
        missing_gradient, missing_hessian = _subtract(missing_cells)
        tl.debug_barrier()  # every thread has read the missing bin before one overwrites it

        zeros = tl.zeros([RUNS, BLOCK_FEATURES], tl.int64)
        best = zeros, zeros, zeros
        gradient, hessian = zeros, zeros  # of the bins so far
        if RUNS > 1:
            gradient, hessian = _sum_earlier_runs(source, ahead, cell, 2 * width, inside, RUN)
        # A single run reads from the card's memory, so the compiler fetches several bins ahead.
        # Several runs find theirs in the cache, and one bin ahead is enough.
        for step in tl.range(RUN, num_stages=5 if RUNS == 1 else 1):
            if RUNS == 1:
                bin_gradient, bin_hessian = _subtract(_load_cells(source, cell, inside))
            else:
                bin_gradient, bin_hessian = _subtract(ahead)
                ahead = _load_cells(source, cell + 2 * width, inside & (step + 1 < RUN))
            tl.store(kept_ptr + own + cell, bin_gradient, keep)
            tl.store(kept_ptr + own + cell + width, bin_hessian, keep)
            if any_missing:
                left_gradient, left_hessian = gradient + missing_gradient, hessian + missing_hessian
                exists = (bin_index <= n_cuts) & has_missing
                gain = split_gain(left_gradient, left_hessian, exists, parent, direction, BOUNDED)
                if gains_ptr is None:
                    split = encode_split(feature, 1, bin_index)
                    best = _keep_better(best, gain, split, left_gradient, left_hessian)
                else:
                    tl.store(
                        gains_ptr + (bin_index + N_BINS) * n_features + feature, gain + 0.0, inside
                    )
            gradient += bin_gradient
            hessian += bin_hessian
            gain = split_gain(gradient, hessian, bin_index < n_cuts, parent, direction, BOUNDED)
            if gains_ptr is None:
                best = _keep_better(
                    best, gain, encode_split(feature, 0, bin_index + 1), gradient, hessian
                )
            else:
                tl.store(gains_ptr + bin_index * n_features + feature, gain + 0.0, inside)
            bin_index += 1
            cell += 2 * width

        if gains_ptr is None:
            candidate, best_gradient, best_hessian = best
            winner = tl.max(candidate)
            tl.atomic_max(nodes.best + node, winner, sem="relaxed")
            place = left_sums_ptr + 2 * (listed * n_features + feature) + zeros
            tl.store(place, best_gradient, (candidate == winner) & (winner > 0))
            tl.store(place + 1, best_hessian, (candidate == winner) & (winner > 0))


def scan_histograms(
    histograms: torch.Tensor,
    bins: Bins,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: torch.Tensor,
    gains: torch.Tensor | None,
    *,
    max_open: int,
    n_kept: int,
) -> None:
    """Find each open node's best split from its histogram; see `reference.scan_histograms`."""
    n_trees, list_length, n_features, _ = left_sums.shape
    kept = histograms[: max(n_kept, 1)]  # apart, so that tuning saves and restores only these
    size_class = (n_trees * max_open * n_features).bit_length()

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        return max_open * triton.cdiv(n_features, tile["BLOCK_FEATURES"]), n_trees

    _scan_kernel[grid](
        histograms, kept, bins.n_cuts, bins.has_missing, level, rules, *constraints, nodes,
        left_sums, gains, 0 if gains is None else gains.shape[2], n_features,
        histograms.shape[-1], nodes.left.shape[1], list_length, n_kept, size_class,
    )  # fmt: skip
