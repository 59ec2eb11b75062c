"""The buffers in which trees grow. They are allocated once, so that a round can be replayed."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from tritonboost.grower.plan import Plan
from tritonboost_kernels.records import (
    N_BINS,
    Array,
    Gradients,
    GrownTrees,
    Level,
    Nodes,
    Regularisation,
    Segments,
    SortedColumns,
    TileRuns,
    padded_width,
)

Allocate = Callable[[tuple[int, ...], npt.DTypeLike], Array]


class EntryLayout(NamedTuple):
    """How the rounded gradients are stored. `records.Gradients` describes the arrays."""

    n_copies: int  # of the rows' entries: partitioning moves them from one to the other
    keeps_pairs: bool  # whether gradients and hessians are also kept in the order of the rows


class Workspace:
    """What every grower needs for `n_trees` trees side by side. `records` describes the arrays."""

    entries_follow_rows = False  # whether `Gradients.entries` has every row, in order

    def __init__(self, plan: Plan, layout: EntryLayout, n_trees: int, zeros: Allocate) -> None:
        def per_tree(*shape: int, dtype: npt.DTypeLike = np.int32) -> Array:
            return zeros((n_trees, *shape), dtype)

        def per_node(*shape: int, dtype: npt.DTypeLike = np.int32) -> Array:
            return per_tree(plan.capacity, *shape, dtype=dtype)

        self.gradients = Gradients(
            entries=per_tree(layout.n_copies * plan.n_rows, dtype=np.int64),
            pairs=per_tree(plan.n_rows) if layout.keeps_pairs else None,
            wide=per_tree(plan.n_rows, 2, dtype=np.int64) if plan.high_precision else None,
            scales=per_tree(2, dtype=np.float64),
            totals=per_tree(2, dtype=np.int64),
            n_sampled=per_tree(),
        )
        self.rules = Regularisation(*(per_tree(dtype=np.float64) for _ in Regularisation._fields))
        self.nodes = allocate_nodes(n_trees, plan.capacity, zeros)
        self.level = Level(per_tree(), per_node(), per_node(), per_node())
        self.to_build, self.to_partition = (
            Segments(per_tree(), per_tree(), per_node(), per_node(), per_node(), per_node())
            for _ in range(2)
        )
        self.child_sizes = per_node(2)


class HistogramWorkspace(Workspace):
    """With the histograms of `n_scanned` features, by default of all."""

    def __init__(
        self,
        plan: Plan,
        layout: EntryLayout,
        n_trees: int,
        zeros: Allocate,
        n_scanned: int | None = None,
    ) -> None:
        n_scanned = n_scanned or plan.n_features
        width = padded_width(n_scanned)
        self.total_sizes = zeros((n_trees, plan.capacity, 2), np.int32)
        slot = (2, width, N_BINS) if plan.packed else (N_BINS, 2, width)
        self.histograms = zeros((plan.n_slots, n_trees, *slot), np.int64)
        self.left_sums = zeros((n_trees, plan.max_open, n_scanned, 2), np.int64)
        super().__init__(plan, layout, n_trees, zeros)


class ExactWorkspace(Workspace):
    """For one tree. Levels regroup the columns from one of the `buffers` to the other."""

    entries_follow_rows = True

    def __init__(self, plan: Plan, n_entries: int, n_tiles: int, zeros: Allocate) -> None:
        super().__init__(plan, EntryLayout(n_copies=1, keeps_pairs=False), 1, zeros)
        self.buffers = [
            SortedColumns(zeros((n_entries,), np.int32), zeros((plan.n_features,), np.int32))
            for _ in range(2)
        ]
        n_runs = 2 * n_tiles
        self.runs = TileRuns(
            sides=zeros((n_entries,), np.uint8),
            size=zeros((n_runs,), np.int32),
            start=zeros((n_runs,), np.int32),
            carried_node=zeros((2, n_runs), np.int32),
            carried_sums=zeros((2, n_runs, 2), np.int64),
            last_node=zeros((2, n_runs), np.int32),
            last_sums=zeros((2, n_runs, 2), np.int64),
            ranges=zeros((n_runs, 2, 2), np.int64),
        )
        self.winners = zeros((plan.capacity,), np.int64)


def allocated_bytes(build: Callable[[Allocate], Workspace]) -> int:
    """The memory that `build` would ask of its allocator. Nothing is allocated."""
    sizes: list[int] = []
    build(lambda shape, kind: sizes.append(math.prod(shape) * np.dtype(kind).itemsize))
    return sum(sizes)


def workspace_bytes(plan: Plan, layout: EntryLayout) -> int:
    """The memory in which one tree grows by histograms."""
    return allocated_bytes(partial(HistogramWorkspace, plan, layout, 1))


def allocate_nodes(n_trees: int, capacity: int, zeros: Allocate) -> Nodes:
    """Room for the nodes of growing trees."""

    def per_node(*shape: int, dtype: npt.DTypeLike = np.int32) -> Array:
        return zeros((n_trees, capacity, *shape), dtype)

    return Nodes(
        n_splits=zeros((n_trees,), np.int32),
        n_settled=zeros((n_trees,), np.int32),
        height=zeros((n_trees,), np.int32),
        left=per_node(),
        parent=per_node(),
        depth=per_node(),
        split=per_node(),
        best=per_node(dtype=np.int64),
        sums=per_node(2, dtype=np.int64),
        left_sums=per_node(2, dtype=np.int64),
        bounds=per_node(2, dtype=np.float64),
        start=per_node(),
        stop=per_node(),
        slot=per_node(),
    )


def allocate_trees(shape: tuple[int, ...], zeros: Allocate) -> GrownTrees:
    """Room for finished trees. The last axis of `shape` is the most nodes that one may have."""
    return GrownTrees(
        n_nodes=zeros(shape[:-1], np.int32),
        height=zeros(shape[:-1], np.int32),
        left=zeros(shape, np.int32),
        split=zeros(shape, np.int32),
        threshold=zeros(shape, np.float32),
        weight=zeros(shape, np.float32),
        gain=zeros(shape, np.float64),
        cover=zeros(shape, np.float64),
    )
