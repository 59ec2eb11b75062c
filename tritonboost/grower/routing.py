"""The two ways in which the rows of split nodes reach their children: partitioning and sifting.

Both leave a list of the rows of each child whose histogram is to be built, and give the same trees.
"""

from abc import ABC, abstractmethod

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.grower.plan import Plan, Step
from tritonboost.grower.workspace import EntryLayout, HistogramWorkspace
from tritonboost_kernels.records import SIFTED_NODES, Array, Bins, SiftedTable

_LEAST_SIFTED_SHARE = 0.5  # sifting passes over the rows that are not sampled too


class Router(ABC):
    """Sends the rows of a training table down the trees of a round."""

    layout: EntryLayout  # what it needs of a workspace
    table: Bins | SiftedTable  # for the ops that find each row's leaf afterwards

    def __init__(self, bins: Bins, plan: Plan, n_outputs: int, backend: Backend) -> None:
        self.bins, self.plan, self.backend = bins, plan, backend

    @abstractmethod
    def divide_rows(
        self, space: HistogramWorkspace, step: Step, max_parents: int, outputs: slice
    ) -> None:
        """Send the rows of the nodes that were just split to their children."""

    @abstractmethod
    def open_children(self, space: HistogramWorkspace, step: Step, parents: range) -> None:
        """List the children of some of those nodes, and the histograms to build for them."""

    def _open(self, space: HistogramWorkspace, step: Step, parents: range, sizes: Array) -> None:
        self.backend.ops.open_children(
            space.to_partition, space.child_sizes, sizes, self.plan.n_rows, space.nodes,
            space.level, space.to_build, parents=parents, first_slot=step.first_slot,
            subtract=step.subtract,
        )  # fmt: skip


class Partitioner(Router):
    """Moves the entries of a node's rows so that each child's lie together, as XGBoost does.

    It visits only the rows of the split nodes, so it suits any tree. Of two siblings, the one with
    fewer rows gets its histogram built.
    """

    layout = EntryLayout(n_copies=2, keeps_pairs=False)

    def __init__(self, bins: Bins, plan: Plan, n_outputs: int, backend: Backend) -> None:
        super().__init__(bins, plan, n_outputs, backend)
        self.table = bins

    def divide_rows(
        self, space: HistogramWorkspace, step: Step, max_parents: int, outputs: slice
    ) -> None:
        self.backend.ops.partition_rows(
            self.bins.of_trees(outputs), space.nodes, space.to_partition, space.gradients.entries,
            space.child_sizes, max_segments=max_parents,
        )  # fmt: skip
        self._sizes = self.backend.collectives.sum_aside(space.child_sizes, space.total_sizes)

    def open_children(self, space: HistogramWorkspace, step: Step, parents: range) -> None:
        self._open(space, step, parents, self._sizes)


class Sifter(Router):
    """Leaves the rows in place, notes each one's node in a byte, and lists only one sibling's rows.

    It reads every row in each step, but in order, so it suits whole levels of shallow trees. The
    children's sizes are not known in time, so the sibling with the smaller hessian is listed.
    """

    layout = EntryLayout(n_copies=1, keeps_pairs=True)

    def __init__(self, bins: Bins, plan: Plan, n_outputs: int, backend: Backend) -> None:
        super().__init__(bins, plan, n_outputs, backend)
        self._row_nodes = backend.zeros((n_outputs, plan.n_rows), np.uint8)
        self.table = SiftedTable(bins, self._row_nodes)

    def divide_rows(
        self, space: HistogramWorkspace, step: Step, max_parents: int, outputs: slice
    ) -> None:
        self.backend.ops.sift_rows(
            self.bins.of_trees(outputs), space.nodes, space.to_partition, space.gradients,
            self._row_nodes[outputs], space.child_sizes, depth=self.plan.steps.index(step),
        )  # fmt: skip

    def open_children(self, space: HistogramWorkspace, step: Step, parents: range) -> None:
        self._open(space, step, parents, sizes=None)


def choose_router(plan: Plan, subsample: float) -> type[Router]:
    """Sifting, where each step is a whole level that subtracts and most rows are sampled."""
    can_sift = (
        plan.policy != "lossguide"
        and plan.max_depth - 1 <= sum(step.subtract for step in plan.steps)
        and plan.max_depth < SIFTED_NODES.bit_length()
    )
    return Sifter if can_sift and subsample >= _LEAST_SIFTED_SHARE else Partitioner
