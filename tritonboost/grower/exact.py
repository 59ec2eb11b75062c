"""Exact greedy growth: every boundary between two values of a node is a candidate.

The columns are sorted once for the fit. Each level regroups them by node, which keeps them sorted.
"""

from collections.abc import Sequence

import numpy as np

from tritonboost.grower.base import Grower
from tritonboost.grower.plan import ROOT, Step
from tritonboost.grower.settings import Growth
from tritonboost.grower.workspace import ExactWorkspace
from tritonboost_kernels.records import SortedColumns, SortedTable


class ExactGrower(Grower[ExactWorkspace]):
    """Grows one tree at a time, since each needs its own grouping of the whole table."""

    def __init__(self, growth: Growth, table: SortedTable) -> None:
        self.layout, self.sorted, self.leaves = table
        sizes = len(self.sorted.row), len(self.layout.feature)
        super().__init__(growth, ExactWorkspace(growth.plan, *sizes, growth.backend.zeros))
        self.columns = self.sorted
        # As in XGBoost, gamma prunes afterwards, so a weak split survives above a strong one.
        self.growth_rules = self.space.rules._replace(gamma=self.backend.zeros(1, np.float64))

    def grow(self, outputs: slice) -> None:
        self.start(outputs)
        self.space.winners[:] = 0
        self.columns = self.sorted
        self.scan_gradients(self.space.buffers[0])
        self.split_level(ROOT, outputs)
        self.take_steps(self.plan.steps, outputs)

    def take_steps(self, steps: Sequence[Step], outputs: slice) -> None:
        for step in steps:
            first, second = self.space.buffers
            regrouped = second if self.columns is first else first
            self.scan_gradients(regrouped)
            self.ops.regroup_columns(self.layout, self.columns, self.space.runs, regrouped)
            self.columns = regrouped
            self.split_level(step, outputs)

    def scan_gradients(self, regrouped: SortedColumns) -> None:
        """Sum the gradients along each column by node, and size the columns of `regrouped`."""
        space = self.space
        self.ops.scan_gradients(
            self.layout, self.columns, space.gradients, space.level, space.nodes, space.runs,
            regrouped.lengths,
        )  # fmt: skip

    def split_level(self, step: Step, outputs: slice) -> None:
        """Split each open node at its best boundary, and send its rows to the children."""
        space, thresholds = self.space, self.growth.trees.threshold[outputs.start]
        scanned = self.layout, self.columns, space.runs, space.gradients, space.level
        self.choose_features(step, outputs)
        self.ops.find_best_splits(
            *scanned, space.rules, self.constraints, space.nodes, space.winners
        )
        self.ops.read_splits(*scanned, space.winners, space.nodes, thresholds, max_open=step.n_open)
        self.ops.split_nodes(
            space.level, None, self.growth_rules, self.constraints.monotone, space.nodes,
            space.to_partition, space.child_sizes, policy="depthwise", max_splits=step.n_open,
            max_depth=self.plan.max_depth,
        )  # fmt: skip
        self.ops.reassign_rows(
            self.layout.by_column, space.nodes, thresholds, space.to_partition.size,
            space.gradients.entries, space.level,
        )  # fmt: skip

    def finish(self, outputs: slice) -> None:
        space = self.space
        if self.growth.rules.prunes:
            self.ops.prune_tree(space.rules, space.nodes)
        self.ops.settle_rows(space.nodes, space.gradients.entries, self.leaves[outputs.start])
        super().finish(outputs)
