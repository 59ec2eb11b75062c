"""Growth on a sparse table, in time and memory that follow its stored entries.

A histogram has room for every bin of every feature, of which a node of a sparse table fills very
few. So none is kept: each step reads the columns once, for all its open nodes together. Rows stay
in place, with a note of their node. The trees are those that histograms would give.
"""

from collections.abc import Sequence

import numpy as np

from tritonboost.grower.base import Grower
from tritonboost.grower.plan import ROOT, Plan, Step
from tritonboost.grower.settings import Growth
from tritonboost.grower.workspace import Allocate, EntryLayout, Workspace
from tritonboost_kernels.records import Array
from tritonboost_kernels.sparse.records import LevelSplits, LongCells, SparseColumns


class SparseWorkspace(Workspace):
    """For a table with `n_cells` cells, of which `n_slots` are long."""

    def __init__(
        self, plan: Plan, n_cells: int, n_slots: int, n_trees: int, zeros: Allocate
    ) -> None:
        super().__init__(plan, EntryLayout(n_copies=0, keeps_pairs=True), n_trees, zeros)
        self.long_sums = zeros((n_trees, n_slots, 2, plan.max_open), np.int64)
        self.stray_sums = zeros((n_trees, plan.max_open, 2), np.int64)
        self.shared = None
        if plan.policy == "symmetric":
            totals = zeros((n_trees, 2, n_cells), np.float64)
            self.shared = LevelSplits(zeros((n_trees,), np.int64), totals)


class SparseGrower(Grower[SparseWorkspace]):
    """Grows as many trees side by side as its workspace holds, under any policy."""

    def __init__(
        self,
        growth: Growth,
        space: SparseWorkspace,
        table: SparseColumns,
        long_cells: LongCells,
        row_nodes: Array,
    ) -> None:
        """`row_nodes` is int32 (outputs, rows). It is left with each row's leaf."""
        super().__init__(growth, space)
        self.table, self.row_nodes = table, row_nodes
        self.long_cells = long_cells._replace(sums=space.long_sums)

    def grow(self, outputs: slice) -> None:
        self.start(outputs)
        self.row_nodes[outputs] = 0
        self.score_splits(ROOT, outputs)
        self.take_steps(self.plan.steps, outputs)
        if not self.plan.repeated:
            self.split_nodes(self.plan.max_open, outputs)

    def take_steps(self, steps: Sequence[Step], outputs: slice) -> None:
        for step in steps:
            self.split_nodes(step.n_open // 2, outputs)
            self.open_children(step.n_open // 2)
            self.score_splits(step, outputs)

    def score_splits(self, step: Step, outputs: slice) -> None:
        """Find the best split of every open node, and the sums of its left child."""
        space, table, shared = self.space, self.table.of_trees(outputs), self.space.shared
        scanned = table, space.gradients, self.row_nodes[outputs], space.level, space.rules
        self.choose_features(step, outputs)
        self.ops.scan_columns(
            *scanned, self.constraints, space.nodes, self.long_cells, shared, max_open=step.n_open
        )
        self.ops.sum_left_children(
            *scanned, self.constraints.monotone, space.nodes, shared and shared.best,
            space.stray_sums, max_open=step.n_open,
        )  # fmt: skip

    def split_nodes(self, max_splits: int, outputs: slice) -> None:
        """Split the scored nodes that the policy and the penalties allow, and move their rows."""
        space = self.space
        self.ops.split_nodes(
            space.level, None, space.rules, self.constraints.monotone, space.nodes,
            space.to_partition, space.child_sizes, policy=self.plan.policy, max_splits=max_splits,
            max_depth=self.plan.max_depth,
        )  # fmt: skip
        self.ops.move_rows(
            self.table.of_trees(outputs), space.nodes, space.to_partition, self.row_nodes[outputs],
            max_parents=max_splits,
        )  # fmt: skip

    def open_children(self, n_parents: int) -> None:
        """List the new children in the level. Their ranges and slots are never read."""
        space = self.space
        self.ops.open_children(
            space.to_partition, space.child_sizes, None, self.plan.n_rows, space.nodes, space.level,
            space.to_build, parents=range(n_parents), first_slot=0, subtract=True,
        )  # fmt: skip
