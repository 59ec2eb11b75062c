"""Triton code for split evaluation from packed histograms."""

from typing import Any

import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import MISSING_BIN, N_BINS
from tritonboost_kernels.common.gain.kernel import load_parent, split_gain
from tritonboost_kernels.common.packing.kernel import LANES, RUN, place_of_bin, unpack
from tritonboost_kernels.common.routing.kernel import encode_candidate, encode_split
from tritonboost_kernels.records import Bins, Constraints, Level, Nodes, Regularisation
from tritonboost_kernels.tuning import await_inputs, config, tuned


@triton.jit
def _describe(table, feature, inside):
    """A feature, its cuts, whether it has missing values and is allowed, and its direction."""
    n_cuts_ptr, has_missing_ptr, allowed_ptr, monotone_ptr = table
    is_allowed, direction = 1, 0
    if allowed_ptr is not None:
        is_allowed = tl.load(allowed_ptr + feature, inside).to(tl.int32)
    if monotone_ptr is not None:
        direction = tl.load(monotone_ptr + feature, inside)
    n_cuts = tl.load(n_cuts_ptr + feature, inside)
    return feature, n_cuts, tl.load(has_missing_ptr + feature, inside), is_allowed, direction


@triton.jit
def _load_small(source, cell, mask):
    """A small node's int32 sums, after subtraction."""
    own_ptr, sibling_ptr, kept_ptr, subtract, keep = source
    packed = tl.load(own_ptr + cell, mask)
    if subtract:
        packed -= tl.load(sibling_ptr + cell, mask)
        if keep:
            tl.store(kept_ptr + cell, packed, mask)
    return unpack(packed)


@triton.jit
def _load_large(source, cell, mask, half, has_large_sibling):
    """A large node's int64 sums, after subtraction."""
    own_ptr, sibling_ptr, kept_ptr, subtract, keep = source
    packed, gradient = tl.load(own_ptr + cell, mask), tl.load(own_ptr + half + cell, mask)
    if subtract:
        sibling = tl.load(sibling_ptr + cell, mask)
        if has_large_sibling:
            gradient -= tl.load(sibling_ptr + half + cell, mask)
        else:
            gradient -= unpack(sibling)[0]
        packed -= sibling
        if keep:
            tl.store(kept_ptr + cell, packed, mask)
            tl.store(kept_ptr + half + cell, gradient, mask)
    return gradient, packed - (gradient << 32)


@triton.jit
def _accumulate(sums):
    """Running sums over a tile's bins. Lanes exchange only the totals of their columns."""
    totals = tl.sum(sums, 0)
    return tl.cumsum(sums, 0) + (tl.cumsum(totals, 0) - totals)[None, :]


@triton.jit
def _pick(values, is_picked):
    """Each lane's sum of its picked values."""
    return tl.sum(tl.where(is_picked, values, 0), 0, keep_dims=True)


@triton.jit
def _add_missing(left, to_end):
    """From running sums that end with the missing bin, those of splits that send it left."""
    missing = tl.sum(_pick(tl.where(to_end == 0, left, -left), to_end <= 1))
    return tl.where(to_end == 0, 0, left) + missing


@triton.jit
def _score(best, sums, about, parent, left_sums_ptr, BOUNDED: tl.constexpr):
    """The better of `best` and this feature's best candidate, whose left sums are then stored.

    `sums` are tiles of bins, with a column of consecutive ones in each lane.
    """
    gradient, hessian = _accumulate(sums[0]), _accumulate(sums[1])
    feature, n_cuts, has_missing, _, direction = about
    parent = (parent[0].to(gradient.dtype), parent[1].to(gradient.dtype)) + parent[2:]  # noqa: RUF005
    N_ROWS: tl.constexpr = gradient.shape[0]
    row, first = tl.arange(0, N_ROWS)[:, None], tl.arange(0, LANES)[None, :] * N_ROWS
    to_end = N_ROWS * LANES - 1 - first - row
    missing_left = 0
    while missing_left <= has_missing:
        if missing_left:  # the last place then stands for the missing values alone
            gradient, hessian = _add_missing(gradient, to_end), _add_missing(hessian, to_end)
        exists = (row < n_cuts - first) | (to_end == 0) & (missing_left == 1)
        gain = split_gain(gradient, hessian, exists, parent, direction, BOUNDED)
        bits = gain.to(tl.int32, bitcast=True)  # positive floats sort as their bits do
        top = tl.max(tl.max(bits, 0), 0)
        if (top > 0) & (top >= (best >> 32).to(tl.int32)):
            split = encode_split(feature, missing_left, 0) + first + 1 + row
            split -= tl.where(to_end == 0, N_ROWS * LANES, 0)
            ranks = tl.where(bits == top, encode_candidate(gain, split).to(tl.int32), 0)
            rank = tl.max(tl.max(ranks, 0), 0)
            candidate = top.to(tl.int64) << 32 | rank
            if candidate > best:
                best, has_won = candidate, tl.max(ranks, 0, keep_dims=True) == rank
                sums_ptr = left_sums_ptr + 2 * feature + tl.zeros(has_won.shape, tl.int32)
                tl.store(sums_ptr, _pick(gradient, ranks == rank), has_won)
                tl.store(sums_ptr + 1, _pick(hessian, ranks == rank), has_won)
        missing_left += 1
    return best


@triton.jit
def _scan(best, source, cell, mask, about, node, BOUNDED: tl.constexpr):
    """Subtract one feature's cells, and score them if the feature is allowed."""
    parent, left_sums_ptr, is_large, has_large_sibling, half = node
    is_allowed = about[3]
    if is_large:
        large = _load_large(source, cell, mask, half, has_large_sibling)
        if is_allowed:
            best = _score(best, large, about, parent, left_sums_ptr, BOUNDED)
    else:
        small = _load_small(source, cell, mask)
        if is_allowed:
            best = _score(best, small, about, parent, left_sums_ptr, BOUNDED)
    return best


@triton.jit
def _count_rows(nodes, node):
    return tl.load(nodes.stop + node) - tl.load(nodes.start + node)


def _packed_scan_kernel(
    histograms_ptr, kept_ptr, n_cuts_ptr, has_missing_ptr, level, rules, monotone_ptr, allowed_ptr,
    nodes, left_sums_ptr, n_features, width, capacity, list_length, n_kept, small_rows, size_class,
    n_owned,
) -> None:  # fmt: skip
    """One program, a single warp, owns an open node and `n_owned` features.

    It holds all of a feature's bins at once, so they are read once and no barrier is needed. It
    branches to the cheapest way: 32-bit sums for a small node, one bin to a lane for a feature with
    few cuts, and nothing for a feature that is neither allowed nor kept.

    The kernel just before builds histograms or chooses features, and changes no node. So this one
    reads its node while that one still runs.
    """
    BOUNDED: tl.constexpr = monotone_ptr is not None
    feature, index = tl.program_id(0) * n_owned, tl.program_id(1)
    stop = tl.minimum(feature + n_owned, n_features)
    tree, n_trees = tl.program_id(2).to(tl.int64), tl.num_programs(2)
    root, listed, half = tree * capacity, tree * list_length + index, width * N_BINS
    # Volatile, or the compiler would put off the others until the size has arrived.
    size = tl.load(level.size + tree, volatile=True)
    number = tl.load(level.node + root + index, volatile=True)
    slot = tl.load(level.slot + root + index, volatile=True)
    sibling_slot = tl.load(level.sibling_slot + root + index, volatile=True)

    if index < size:
        sibling = tl.maximum((number - 1 ^ 1) + 1, 0)
        is_large = _count_rows(nodes, root + number) > small_rows
        has_large_sibling = _count_rows(nodes, root + sibling) > small_rows
        parent = load_parent(rules, nodes, tree, root + number, BOUNDED)
        node = parent, left_sums_ptr + 2 * listed * n_features, is_large, has_large_sibling, half
        await_inputs()

        if allowed_ptr is not None:
            allowed_ptr += listed * n_features
        table = n_cuts_ptr, has_missing_ptr, allowed_ptr, monotone_ptr
        ahead = _describe(table, feature, True)
        own = (slot.to(tl.int64) * n_trees + tree) * (2 * half)
        other = (sibling_slot.to(tl.int64) * n_trees + tree) * (2 * half)
        own_ptr, sibling_ptr = histograms_ptr + own, histograms_ptr + other
        kept_ptr += own
        subtract = sibling_slot >= 0
        keep = subtract & (slot < n_kept)
        lane = tl.arange(0, LANES)[None, :]
        all_cells = tl.arange(0, RUN)[:, None] * LANES + lane
        few_cells = place_of_bin(tl.where(lane < LANES - 1, lane, MISSING_BIN))
        best = tl.zeros([], tl.int64)
        while feature < stop:
            about, ahead = ahead, _describe(table, feature + 1, feature + 1 < stop)
            _, n_cuts, has_missing, is_allowed, _ = about
            if (is_allowed != 0) | keep:
                first = feature * N_BINS
                source = own_ptr + first, sibling_ptr + first, kept_ptr + first, subtract, keep
                if n_cuts < LANES - 1:
                    exists = (lane <= n_cuts) | (lane == LANES - 1) & (has_missing != 0)
                    best = _scan(best, source, few_cells, exists, about, node, BOUNDED)
                else:
                    best = _scan(best, source, all_cells, None, about, node, BOUNDED)
            feature += 1
        tl.atomic_max(nodes.best + root + number, best, best > 0, sem="relaxed")
    elif index == 0:
        await_inputs()  # some program must, or the next kernel would overtake the one before


def _tune(n_registers: int) -> Any:
    configs = [config(1, n_registers, n_owned=count) for count in (1, 2, 5)]  # all one binary
    return tuned(configs, overlapped=True, restore_value=["kept_ptr"])(_packed_scan_kernel)


# With fewer registers a processor holds more warps, but bounds on weights need more.
_without_bounds, _with_bounds = _tune(96), _tune(128)


def scan_packed_histograms(
    histograms: torch.Tensor,
    bins: Bins,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: torch.Tensor,
    *,
    max_open: int,
    n_kept: int,
    small_rows: int,
) -> None:
    """Find each open node's best split from its packed histogram; see the reference."""
    n_trees, list_length, n_features, _ = left_sums.shape
    kept = histograms[: max(n_kept, 1)]  # apart, so that tuning saves and restores only these
    size_class = (n_trees * max_open * n_features).bit_length()
    kernel = _without_bounds if constraints.monotone is None else _with_bounds
    kernel[lambda tile: (triton.cdiv(n_features, tile["n_owned"]), max_open, n_trees)](
        histograms, kept, bins.n_cuts, bins.has_missing, level, rules, *constraints, nodes,
        left_sums, n_features, histograms.shape[-2], nodes.left.shape[1], list_length, n_kept,
        small_rows, size_class,
    )  # fmt: skip
