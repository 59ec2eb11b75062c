"""The `Cases` of each plain function, which are also all that a variant of it must serve.

Their arrays are contiguous and of the types that a fit gives to a variant.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch

import tritonboost_kernels as tk
from tritonboost_kernels.cases import Arguments, Call, Case, Rival, Size, cases, whole
from tritonboost_kernels.common import samples
from tritonboost_kernels.plain.ranking import LAMBDA
from tritonboost_kernels.records import MISSING_BIN, N_BINS, PLANE_ROWS

_LENGTHS = range(40, 201, 20)  # of segments and queries


def _make_table(size: Size, missing: bool = False) -> np.ndarray:
    """uint8 (rows, features), in which every bin occurs."""
    bins = samples.make_bins(size, missing).by_column.T.copy()
    bins[3::256] |= MISSING_BIN * (not missing)
    return bins


def _make_rows(
    size: Size, extreme: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, int]:
    """Gradients, hessians, nodes and their number. Of several nodes, the second has no rows.

    With `extreme`, every gradient is that, and every hessian is its complement.
    """
    rng = np.random.default_rng([*size[:3], 1])
    gradient = rng.integers(extreme or -(2**15), extreme + 1 if extreme else 2**15, size.rows)
    hessian = ~gradient if extreme else rng.integers(0, 2**15, size.rows)
    node = rng.integers(0, size.nodes, size.rows, np.int32) if size.nodes > 1 else None
    if node is not None and size.nodes > 2:
        node[node == 1] = 0
    return gradient.astype(np.int16), hessian.astype(np.int16), node, size.nodes


def _segment_of_rows(call: Arguments, n_rows: int) -> torch.Tensor:
    return torch.repeat_interleave(call.offsets.diff(), output_size=n_rows).long()


def _quantize_in_torch(call: Arguments) -> tuple[torch.Tensor, ...]:
    def round_at_random(values: torch.Tensor) -> torch.Tensor:
        scale = torch.exp2(14 - values.abs().max().log2().floor())
        return (values * scale + torch.rand_like(values)).floor().clamp(max=2**15 - 1).short()

    return round_at_random(call.gradient), round_at_random(call.hessian)


@cases(
    Case(rows=1),
    Case(rows=1025, seed=2**32 - 1),
    axes=["rows"],
    bytes_moved=lambda call: 12 * len(call.gradient),
    in_torch=Rival(_quantize_in_torch, lambda call: call.result[:2], tolerance=1),
)
def quantize(size: Size, seed: int = 0) -> Call:
    return Call(*samples.make_derivatives(size)[0], seed)


def _histogram_in_torch(call: Arguments) -> torch.Tensor:
    cells = (
        call.bins.long() if call.node is None else call.bins + call.node[:, None].long() * N_BINS
    )
    sums = cells.new_zeros(2, call.n_nodes * N_BINS, cells.shape[1])
    for own, values in zip(sums, (call.gradient, call.hessian), strict=True):
        own.scatter_add_(0, cells, values.long()[:, None].expand_as(cells))
    return sums.reshape(2, call.n_nodes, N_BINS, -1).permute(1, 3, 2, 0)


@cases(
    Case(rows=1, features=1),
    Case(rows=1025, features=17, skew=0.5),
    Case(rows=300, features=4, nodes=5, missing=True),
    Case(rows=70, features=1, nodes=2, extreme=2**15 - 1),
    Case(rows=70, features=2, skew=1.0, extreme=-(2**15)),
    large=[Case(rows=4 * PLANE_ROWS + 1, features=2, skew=1.0, extreme=-(2**15))],  # past 32 bits
    bytes_moved=whole("bins", "gradient", "hessian", "node"),
    in_torch=Rival(_histogram_in_torch, lambda call: call.result),
)
def histogram(size: Size, missing: bool = False, extreme: int = 0) -> Call:
    bins = _make_table(size, missing) * np.uint8(size.skew < 1)
    return Call(bins, *_make_rows(size, extreme))


def _best_splits_in_torch(call: Arguments) -> tuple[torch.Tensor, ...]:
    sums = call.histograms.cumsum(2)
    left, right, total = sums.float(), (sums[:, :, -1:] - sums).float(), sums[:, :1, -1:].float()
    scores = [each[..., 0] ** 2 / (each[..., 1] + call.reg_lambda) for each in (left, right, total)]
    is_valid = torch.minimum(left[..., 1], right[..., 1]) >= call.min_child_weight
    gain, best = torch.where(is_valid, scores[0] + scores[1] - scores[2], 0).flatten(1).max(1)
    left_sums = sums.flatten(1, 2).take_along_dim(best[:, None, None], 1)[:, 0]
    return best // N_BINS, best % N_BINS + 1, gain, left_sums


def _chosen_splits(call: Arguments) -> tuple[np.ndarray, ...]:
    feature, boundary, _, gain, left_sums = call.result
    return feature, boundary.clip(1), gain, left_sums  # the rival leaves 1 where there is no split


@cases(
    Case(rows=300, features=3, penalty=2.0**16, missing=True),
    Case(rows=9, features=1, nodes=3),
    timed=Case(nodes=64),
    axes=["features", "nodes"],
    bytes_moved=whole("histograms"),
    in_torch=Rival(_best_splits_in_torch, _chosen_splits),
)
def best_splits(size: Size, penalty: float = 0.0, missing: bool = False) -> Call:
    size = size._replace(rows=min(size.rows, 100_000))  # which only fill the histograms
    table = samples.make_bins(size, missing)
    sums = tk.histogram(table.by_column.T, *_make_rows(size))
    return Call(sums, penalty, penalty, max(penalty, 1.0), table.has_missing > 0, table.n_cuts)


def _sort_each_child(call: Arguments) -> None:
    for start, stop in pairwise(call.result.offsets):
        call.result.rows[start:stop].sort()


def _partition_in_torch(call: Arguments) -> tuple[torch.Tensor, ...]:
    node = _segment_of_rows(call, len(call.rows)) if len(call.feature) > 1 else 0
    goes_right = call.bins[call.rows, call.feature[node]] >= call.boundary[node]
    child, order = (goes_right + 2 * node).int().sort(stable=True)
    children = torch.arange(2 * len(call.feature) + 1, dtype=child.dtype, device=child.device)
    return call.rows[order], torch.searchsorted(child, children)


@cases(
    Case(rows=1, features=1),
    Case(rows=1025, features=3),
    Case(rows=700, features=2, nodes=5, missing=True, share=0.7),
    bytes_moved=lambda call: 17 * len(call.rows),
    normalise=_sort_each_child,
    in_torch=Rival(_partition_in_torch, lambda call: call.result),
)
def partition(size: Size, missing: bool = False, share: float = 1.0) -> Call:
    rng, node = size.rng(), _make_rows(size)[2]
    rows = np.flatnonzero(rng.random(size.rows) < share)
    node = np.zeros(len(rows), int) if node is None else node[rows]
    offsets = np.cumsum([0, *np.bincount(node, minlength=size.nodes)])
    return Call(
        _make_table(size, missing), rng.integers(0, size.features, size.nodes, np.int32),
        rng.integers(1, 8 if missing else N_BINS, size.nodes, np.int32),
        missing & (np.arange(size.nodes) % 2 == 0), rows[np.argsort(node, kind="stable")], offsets,
    )  # fmt: skip


def _scan_in_torch(call: Arguments) -> torch.Tensor:
    running = call.values.cumsum(0)
    before = torch.where(call.offsets[:-1] > 0, running[call.offsets[:-1] - 1], 0)
    return running - before.repeat_interleave(call.offsets.diff(), output_size=len(running))


@cases(
    Case(rows=1),
    Case(rows=2100, skew=0.5, lengths=(0, 1, 300)),
    axes=["rows", "skew"],
    bytes_moved=lambda call: 16 * len(call.values),
    in_torch=Rival(_scan_in_torch, lambda call: call.result),
)
def segmented_scan(size: Size, lengths: Sequence[int] = _LENGTHS) -> Call:
    values = size.rng().integers(-(2**32), 2**32, size.rows)
    return Call(values, samples.make_offsets(size, lengths).astype(np.int64))


@cases(
    Case(rows=2, features=1),
    Case(rows=90, features=2, nodes=3, skew=0.3, missing=True, penalty=2.0**14),
    timed=Case(features=4),
    bytes_moved=whole("features", "gradient", "hessian", "node"),
)
def split_to_node(size: Size, missing: bool = False, penalty: float = 0.0) -> Call:
    features = samples.make_features(size, missing)
    return Call(features, *_make_rows(size), penalty, penalty, max(penalty, 1))


def _make_queries(size: Size, lengths: Sequence[int] = _LENGTHS, weighted: bool = False) -> Call:
    rng = size.rng()
    scores, labels = rng.standard_normal(size.rows, np.float32), rng.integers(0, 5, size.rows)
    offsets = samples.make_offsets(size, lengths).astype(np.int64)
    weights = samples.make_weights(size) if weighted else None
    return Call(scores, labels.astype(np.float32), offsets, weights)


def _sum_by_query(call: Arguments, query: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    return values.new_zeros(len(call.offsets) - 1).index_add_(0, query, values)


def _rmse_in_torch(call: Arguments) -> tuple[torch.Tensor, ...]:
    query, errors = _segment_of_rows(call, len(call.scores)), call.scores - call.labels
    means = _sum_by_query(call, query, errors) / call.offsets.diff()
    return errors - means[query], torch.ones_like(errors)


def _softmax_in_torch(call: Arguments) -> tuple[torch.Tensor, ...]:
    query = _segment_of_rows(call, len(call.scores))
    peaks = call.scores.new_full([len(call.offsets) - 1], -torch.inf)
    odds = (call.scores - peaks.scatter_reduce_(0, query, call.scores, "amax")[query]).exp()
    share = odds / _sum_by_query(call, query, odds)[query]
    total = _sum_by_query(call, query, call.labels)[query]
    return total * share - call.labels, total * (share * (1 - share) + LAMBDA)


# Sums of many float32 terms drift, so the rivals get a wide tolerance.
query_rmse, query_softmax = (
    cases(
        Case(rows=1),
        Case(rows=60, lengths=(1, 5, 33), weighted=True),
        Case(rows=560, lengths=(7,), skew=0.93),  # a query of two pieces
        axes=["rows", "skew"],
        bytes_moved=lambda call: 16 * len(call.scores),
        in_torch=Rival(rival, lambda call: call.result, tolerance=0.05),
    )(_make_queries)
    for rival in (_rmse_in_torch, _softmax_in_torch)
)


def _counts_in_torch(call: Arguments) -> tuple[torch.Tensor, ...]:
    in_order, order = call.categories.sort(stable=True)
    first, targets = torch.searchsorted(in_order, in_order), call.targets[order].double()
    before = targets.cumsum(0) - targets
    sums, counts = torch.empty_like(before), torch.empty_like(order)
    sums[order] = before - before[first]
    counts[order] = torch.arange(len(order), device=order.device) - first
    return sums, counts


@cases(
    Case(rows=1),
    Case(rows=300, skew=0.5),
    Case(rows=2049, skew=0.5, spacing=50),  # too far apart for tables, so they are sorted
    axes=["rows", "skew"],
    bytes_moved=lambda call: 24 * len(call.targets),
    in_torch=Rival(_counts_in_torch, lambda call: call.result),
)
def ordered_counts(size: Size, spacing: int = 1) -> Call:
    rng = size.rng()
    categories = rng.integers(-500, 500, size.rows) * (rng.random(size.rows) >= size.skew)
    return Call(categories * spacing, rng.standard_normal(size.rows, np.float32))


def _bins_in_torch(call: Arguments) -> torch.Tensor:
    return torch.searchsorted(call.cuts, call.features.T.contiguous(), right=True).byte().T


@cases(
    Case(rows=1, features=1),
    Case(rows=65, features=17, missing=True),
    axes=["rows", "features"],
    bytes_moved=lambda call: 5 * call.features.size,
    in_torch=Rival(_bins_in_torch, lambda call: call.result),
)
def bin_features(size: Size, missing: bool = False) -> Call:
    cuts = np.sort(size.rng().standard_normal((size.features, MISSING_BIN), np.float32))
    if missing:
        cuts[::2, 7:] = cuts[:, -1] = np.nan
    return Call(samples.make_features(size, missing), cuts)


def _predict_in_torch(call: Arguments) -> torch.Tensor:
    raw = call.value.new_zeros(len(call.features))
    for left, feature, threshold, value in zip(
        call.left, call.feature, call.threshold, call.value, strict=True
    ):
        node = torch.zeros_like(raw, dtype=torch.int64)
        for _ in range((len(left) // 2).bit_length()):
            found = call.features.gather(1, feature[node][:, None])[:, 0]
            child = left[node]
            node = torch.where(child > 0, child + (found >= threshold[node]), node)
        raw += value[node]
    return raw


@cases(
    Case(rows=1, features=1, trees=1),
    Case(rows=513, features=5, nodes=6, trees=2, missing=True),
    timed=Case(nodes=64),
    axes=["rows", "features", "nodes"],
    bytes_moved=lambda call: call.features.nbytes + 8 * len(call.features),
    in_torch=Rival(_predict_in_torch, lambda call: call.result),
)
def predict(size: Size, trees: int = 20, missing: bool = False) -> Call:
    """Trees of `size.nodes` leaves."""
    grown, rng = samples.make_trees(size, trees)[0], size.rng()
    return Call(
        samples.make_features(size, missing), grown.left.astype(np.int64),
        rng.integers(0, size.features, grown.left.shape), grown.threshold,
        grown.weight.astype(np.float64), rng.random(grown.left.shape) < 0.5,
    )  # fmt: skip
