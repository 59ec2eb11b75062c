import torch
import triton
import triton.language as tl

from tritonboost_kernels.common.constants import INFINITY, MISSING_BIN, N_BINS
from tritonboost_kernels.common.gain.kernel import leaf_score
from tritonboost_kernels.common.routing.kernel import encode_candidate, encode_split
from tritonboost_kernels.records import Bins, Level, Nodes, Rules
from tritonboost_kernels.tuning import config, tuned


@triton.jit
def _load_sums(own_ptr, sibling_ptr, cell, width, inside, subtract):
    gradient = tl.load(own_ptr + cell, inside, 0)
    hessian = tl.load(own_ptr + cell + width, inside, 0)
    gradient -= tl.load(sibling_ptr + cell, inside & subtract, 0)
    hessian -= tl.load(sibling_ptr + cell + width, inside & subtract, 0)
    return gradient, hessian


@triton.jit
def _keep_better(best, gradient, hessian, split, allowed, parent, penalties, CLIP: tl.constexpr):
    """Score the splits with these left sums; each element keeps its best candidate and sums."""
    best_candidate, best_gradient, best_hessian = best
    parent_gradient, parent_hessian, parent_score = parent
    reg_lambda, reg_alpha, max_delta_step, min_child_weight = penalties
    left_hessian = hessian.to(tl.float32)
    right_hessian = (parent_hessian - hessian).to(tl.float32)
    allowed &= tl.minimum(left_hessian, right_hessian) >= min_child_weight
    # An empty child would send its whole warp down the slow path of IEEE division.
    left_gradient = tl.where(allowed, gradient.to(tl.float32), 1.0)
    right_gradient = tl.where(allowed, (parent_gradient - gradient).to(tl.float32), 1.0)
    left = leaf_score(left_gradient, left_hessian, reg_lambda, reg_alpha, max_delta_step, CLIP)
    right = leaf_score(right_gradient, right_hessian, reg_lambda, reg_alpha, max_delta_step, CLIP)
    gain = left + right - parent_score
    candidate = encode_candidate(gain, split)
    better = allowed & (gain > 0) & (gain < INFINITY) & (candidate > best_candidate)
    return (
        tl.where(better, candidate, best_candidate),
        tl.where(better, gradient, best_gradient),
        tl.where(better, hessian, best_hessian),
    )


@tuned(
    [
        # From many threads on one feature, for small levels, to one thread for each feature,
        # whose running sum needs no other thread.
        config(8, BLOCK_BINS=256, BLOCK_FEATURES=2),
        config(1, BLOCK_BINS=32, BLOCK_FEATURES=4),
        config(1, BLOCK_BINS=4, BLOCK_FEATURES=32),
    ],
    restore_value=["kept_ptr"],
)
def _scan_kernel(
    histograms_ptr, kept_ptr, bins, level, rules, nodes, left_sums_ptr, n_features, width, capacity,
    list_length, n_kept, size_class, CLIP: tl.constexpr, BLOCK_BINS: tl.constexpr,
    BLOCK_FEATURES: tl.constexpr,
):  # fmt: skip
    """One program per open node and block of features."""
    n_blocks = tl.cdiv(n_features, BLOCK_FEATURES)
    index = tl.program_id(0) // n_blocks
    tree, n_trees = tl.program_id(1).to(tl.int64), tl.num_programs(1)
    feature = tl.program_id(0) % n_blocks * BLOCK_FEATURES + tl.arange(0, BLOCK_FEATURES)[None, :]
    inside = feature < n_features
    root = tree * capacity
    node = root + tl.load(level.node + root + index)
    slot = tl.load(level.slot + root + index)
    sibling_slot = tl.load(level.sibling_slot + root + index)
    n_cuts = tl.load(bins.n_cuts + feature, inside, -1)
    has_missing = tl.load(bins.has_missing + feature, inside, 0)
    reg_lambda = tl.load(rules.reg_lambda + tree).to(tl.float32)
    reg_alpha = tl.load(rules.reg_alpha + tree).to(tl.float32)
    max_delta_step = tl.load(rules.max_delta_step + tree).to(tl.float32)
    min_child_weight = tl.load(rules.min_child_weight + tree).to(tl.float32)
    penalties = reg_lambda, reg_alpha, max_delta_step, min_child_weight

    if index < tl.load(level.size + tree):
        total_gradient = tl.load(nodes.sums + 2 * node)
        total_hessian = tl.load(nodes.sums + 2 * node + 1)
        parent_score = leaf_score(
            total_gradient.to(tl.float32), total_hessian.to(tl.float32), reg_lambda, reg_alpha,
            max_delta_step, CLIP,
        )  # fmt: skip
        parent = total_gradient, total_hessian, parent_score
        own = (slot.to(tl.int64) * n_trees + tree) * (2 * N_BINS) * width
        own_ptr = histograms_ptr + own
        sibling_ptr = (
            histograms_ptr + (sibling_slot.to(tl.int64) * n_trees + tree) * (2 * N_BINS) * width
        )
        subtract = sibling_slot >= 0
        keep = inside & subtract & (slot < n_kept)

        any_missing = tl.max(has_missing) > 0
        missing_gradient, missing_hessian = _load_sums(
            own_ptr,
            sibling_ptr,
            MISSING_BIN * 2 * width + feature,
            width,
            has_missing > 0,
            subtract,
        )
        tl.debug_barrier()  # every thread has read the missing bin before one overwrites it

        zeros = tl.zeros([BLOCK_BINS, BLOCK_FEATURES], tl.int64)
        best = zeros, zeros, zeros
        earlier_gradient = tl.zeros([1, BLOCK_FEATURES], tl.int64)
        earlier_hessian = tl.zeros([1, BLOCK_FEATURES], tl.int64)
        for base in range(0, N_BINS, BLOCK_BINS):
            position = base + tl.arange(0, BLOCK_BINS)[:, None]
            cell = position * 2 * width + feature
            gradient, hessian = _load_sums(own_ptr, sibling_ptr, cell, width, inside, subtract)
            tl.store(kept_ptr + own + cell, gradient, keep)
            tl.store(kept_ptr + own + cell + width, hessian, keep)
            left_gradient = earlier_gradient + tl.cumsum(gradient, 0)
            left_hessian = earlier_hessian + tl.cumsum(hessian, 0)
            best = _keep_better(
                best, left_gradient, left_hessian, encode_split(feature, 0, position + 1),
                position < n_cuts, parent, penalties, CLIP,
            )  # fmt: skip
            if any_missing:
                best = _keep_better(
                    best, left_gradient - gradient + missing_gradient,
                    left_hessian - hessian + missing_hessian, encode_split(feature, 1, position),
                    (position <= n_cuts) & (has_missing > 0), parent, penalties, CLIP,
                )  # fmt: skip
            if BLOCK_BINS < N_BINS:
                earlier_gradient += tl.sum(gradient, 0, keep_dims=True)
                earlier_hessian += tl.sum(hessian, 0, keep_dims=True)

        candidate, best_gradient, best_hessian = best
        winner = tl.max(candidate)
        tl.atomic_max(nodes.best + node, winner, sem="relaxed")
        place = left_sums_ptr + 2 * ((tree * list_length + index) * n_features + feature) + zeros
        tl.store(place, best_gradient, (candidate == winner) & (winner > 0))
        tl.store(place + 1, best_hessian, (candidate == winner) & (winner > 0))


def scan_histograms(
    histograms: torch.Tensor,
    bins: Bins,
    level: Level,
    rules: Rules,
    nodes: Nodes,
    left_sums: torch.Tensor,
    *,
    max_open: int,
    n_kept: int,
    clip: bool,
) -> None:
    n_trees, list_length, n_features, _ = left_sums.shape
    kept = histograms[: max(n_kept, 1)]  # apart, so that tuning saves and restores only these
    size_class = (n_trees * max_open * n_features).bit_length()

    def grid(tile: dict[str, int]) -> tuple[int, int]:
        return max_open * triton.cdiv(n_features, tile["BLOCK_FEATURES"]), n_trees

    _scan_kernel[grid](
        histograms, kept, bins, level, rules, nodes, left_sums, n_features, histograms.shape[-1],
        nodes.left.shape[1], list_length, n_kept, size_class, clip,
    )  # fmt: skip
