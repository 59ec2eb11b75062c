"""True states of growth, for cases: a small grower that runs the references in order."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Size, reach
from tritonboost_kernels.common.packing.reference import PLACE_OF_BIN, find_reached_bins
from tritonboost_kernels.common.samples import (
    empty_trees,
    find_maxima,
    give_own_columns,
    make_bins,
    make_derivatives,
    make_directions,
    make_settings,
)
from tritonboost_kernels.gradients.samples import RowLayout, rounding_call
from tritonboost_kernels.records import (
    N_BINS,
    Bins,
    Constraints,
    Level,
    NodeLimits,
    Nodes,
    Regularisation,
    Segments,
)

Steps = Iterator[tuple[str, Call]]


class Pool:
    """The buffers in which trees grow, until a level has `size.nodes` nodes, and one level more."""

    def __init__(
        self, size: Size, trees: int, layout: RowLayout, high: bool, constrained: bool
    ) -> None:
        self.depth = last_depth(size)
        capacity = (4 << self.depth) - 1

        def counts(n: int, *shape: int, dtype: type = np.int32) -> np.ndarray:
            return np.zeros((n, trees, *shape), dtype)

        self.derivatives = make_derivatives(size, trees)
        self.rounding = rounding_call(self.derivatives, layout, high)
        self.gradients = self.rounding.arguments[-1]
        self.settings = make_settings(trees, constrained)
        self.rules = Regularisation(*counts(6, dtype=np.float64))
        self.constraints = Constraints(make_directions(size) if constrained else None, None)
        self.nodes = Nodes(
            *counts(3), *counts(4, capacity), *counts(1, capacity, dtype=np.int64),
            *counts(2, capacity, 2, dtype=np.int64), *counts(1, capacity, 2, dtype=np.float64),
            *counts(3, capacity),
        )  # fmt: skip
        self.level = Level(*counts(1), *counts(3, capacity))
        self.to_build = Segments(*counts(2), *counts(4, capacity))
        self.to_partition = Segments(*counts(2), *counts(4, capacity))
        self.child_sizes = np.zeros((trees, capacity, 2), np.int32)

    def plant(self, columns: np.ndarray) -> Steps:
        """Start trees whose gradients follow `columns`, (features, rows), so that splits pay."""
        for column in columns[:8]:
            self.derivatives[:, 0] -= column > np.median(column[np.isfinite(column)])
        self.derivatives[:, 0] -= self.derivatives[:, 0].mean()
        maxima = self.rounding.arguments[1]
        maxima[:] = find_maxima(self.derivatives)
        yield "round_gradients", self.rounding
        yield "plant_roots", Call(
            self.gradients, maxima, self.settings, self.rules, self.nodes, self.level, self.to_build
        )  # fmt: skip

    def split(self, left_sums: np.ndarray | None, policy: str, depth: int) -> Steps:
        """Split the scored nodes of the level at `depth`."""
        yield "split_nodes", Call(
            self.level, left_sums, self.rules, self.constraints.monotone, self.nodes,
            self.to_partition, self.child_sizes, policy=policy, max_splits=1 << depth,
            max_depth=self.depth + 1,
        )  # fmt: skip


def clear_unreached_bins(histograms: np.ndarray, bins: Bins) -> None:
    """Zero the cells of packed histograms that mean nothing, since no row can have their bin."""
    is_reached = np.zeros(histograms.shape[-2:], bool)
    is_reached[: len(bins.n_cuts), PLACE_OF_BIN] = find_reached_bins(bins)
    histograms *= is_reached


def last_depth(size: Size) -> int:
    """Of the level with `size.nodes` nodes, rounded down to a power of two."""
    return size.nodes.bit_length() - 1


def growth_call(name: str, size: Size, **options: Any) -> Call:
    """The call of an op at the level with `size.nodes` nodes. The options are those of `grow`."""
    is_once = name in ("plant_roots", "finish_trees")
    return reach(name, grow(size, **options), skip=0 if is_once else last_depth(size))


def grow(
    size: Size,
    *,
    trees: int = 1,
    layout: RowLayout = "sifted",
    high: bool = False,
    missing: bool = False,
    constrained: bool = False,
    symmetric: bool = False,
    own_columns: bool = False,
    small_rows: int | None = None,
) -> Steps:
    """The calls that grow `trees` side by side, by histograms. Each must run before the next.

    `high` is the precision, and `constrained` turns on monotone constraints and every penalty.
    With `small_rows`, the histograms are packed.
    """
    bins, pool = make_bins(size, missing), Pool(size, trees, layout, high, constrained)
    width = bins.by_row.shape[1]  # of one tree's columns
    bins = give_own_columns(bins, trees) if own_columns else bins
    nodes, level, gradients, n_slots = pool.nodes, pool.level, pool.gradients, 1 << pool.depth
    histograms = np.zeros((n_slots, trees, N_BINS, 2, width), np.int64)
    if small_rows is not None:
        histograms = histograms.reshape(n_slots, trees, 2, -1, N_BINS)
    left_sums = np.zeros((trees, n_slots, size.features, 2), np.int64)
    candidates = 1 + missing, N_BINS, size.features
    gains = np.zeros((trees, n_slots, *candidates), np.float32) if symmetric else None
    row_nodes = np.zeros((trees, size.rows), np.uint8)
    divided = bins, nodes, pool.to_partition

    yield from pool.plant(bins.by_column)
    for depth in range(pool.depth + 1):
        n_open = 1 << depth
        built = bins, gradients, pool.to_build, histograms[n_open // 2 : n_open]
        scanned = histograms, bins, level, pool.rules, pool.constraints, nodes, left_sums
        if small_rows is None:
            yield "build_histograms", Call(*built)
            yield "scan_histograms", Call(*scanned, gains, max_open=n_open, n_kept=n_slots)
        else:
            yield "build_packed_histograms", Call(*built, small_rows=small_rows)
            yield "scan_packed_histograms", Call(
                *scanned, max_open=n_open, n_kept=n_slots, small_rows=small_rows
            )  # fmt: skip
        if symmetric:
            totals, best = np.zeros((trees, *candidates)), np.zeros(trees, np.int64)
            yield "sum_level_gains", Call(gains, level, totals, best, resume=False)
            yield "adopt_level_split", Call(
                histograms, gains, best, level, pool.rules, nodes, max_open=n_open
            )  # fmt: skip
            yield from pool.split(None, "symmetric", depth)
        else:
            yield from pool.split(left_sums, "depthwise", depth)
        if layout == "sifted":
            yield "sift_rows", Call(*divided, gradients, row_nodes, pool.child_sizes, depth=depth)
        else:
            yield "partition_rows", Call(
                *divided, gradients.entries, pool.child_sizes, max_segments=n_open
            )  # fmt: skip
        yield "open_children", Call(
            pool.to_partition, pool.child_sizes, None if layout == "sifted" else pool.child_sizes,
            size.rows, nodes, level, pool.to_build, parents=range(n_open), first_slot=n_open,
            subtract=True,
        )  # fmt: skip

    shape = nodes.left.shape
    limits = NodeLimits(np.zeros(shape, np.int32), np.zeros((*shape, 2)))
    yield "finish_trees", Call(nodes, pool.rules, gradients.scales, 0, empty_trees(*shape), limits)
