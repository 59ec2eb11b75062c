"""Growth by histograms, depth-wise or by loss, the same code on every backend."""

from tritonboost.grower.base import Grower
from tritonboost.grower.context import Context
from tritonboost.grower.plan import ROOT, Step
from tritonboost.grower.workspace import HistogramWorkspace
from tritonboost_kernels.records import Array, Bins, SiftedTable


class HistogramGrower(Grower[HistogramWorkspace]):
    """Grows `n_trees` trees side by side, one for each of as many outputs."""

    gains: Array = None  # of every candidate, if the scan is not to choose among them

    def __init__(self, context: Context, n_trees: int, n_scanned: int | None = None) -> None:
        table = context.rows.table
        assert isinstance(table, Bins | SiftedTable)
        super().__init__(
            context, HistogramWorkspace(context.plan, n_trees, context.backend.zeros, n_scanned)
        )
        self.bins = table.bins if isinstance(table, SiftedTable) else table
        self.row_nodes = table.row_nodes if isinstance(table, SiftedTable) else None
        # None if they reach the nodes some other way.
        self.left_sums: Array | None = self.space.left_sums

    def grow(self, outputs: slice) -> None:
        self.plant(outputs)
        self.score_splits(ROOT, outputs)
        self.take_steps(self.plan.steps, outputs)
        if self.plan.repeated is None:
            self.choose_splits(self.plan.capacity // 2)

    def take_steps(self, steps: list[Step], outputs: slice) -> None:
        for step in steps:
            n_parents = step.n_open // 2
            self.choose_splits(n_parents)
            total_sizes = self.divide_rows(step, n_parents, outputs)
            self.open_children(step, range(n_parents), total_sizes)
            self.score_splits(step, outputs)

    def score_splits(self, step: Step, outputs: slice) -> None:
        space = self.space
        fresh = space.histograms[step.slots]
        self.ops.build_histograms(
            self.bins.of_trees(outputs), space.gradients, space.to_build, fresh
        )
        self.backend.workers.all_reduce(fresh)
        self.choose_features(step, outputs)
        self.ops.scan_histograms(
            space.histograms, self.bins, space.level, space.rules, self.constraints, space.nodes,
            space.left_sums, self.gains, max_open=step.n_open, n_kept=step.n_kept,
        )  # fmt: skip

    def choose_splits(self, max_splits: int) -> None:
        space = self.space
        self.ops.split_nodes(
            space.level, self.left_sums, space.rules, self.context.monotone, space.nodes,
            space.to_partition, space.child_sizes, policy=self.plan.policy, max_splits=max_splits,
            max_depth=self.plan.max_depth,
        )  # fmt: skip

    def divide_rows(self, step: Step, max_parents: int, outputs: slice) -> Array | None:
        """Returns the children's sizes over all workers, unless sifting has no need of them."""
        space = self.space
        if self.row_nodes is not None:
            self.ops.sift_rows(
                self.bins.of_trees(outputs), space.nodes, space.to_partition, space.gradients,
                self.row_nodes[outputs], space.child_sizes, depth=self.plan.steps.index(step),
            )  # fmt: skip
            return None
        self.ops.partition_rows(
            self.bins.of_trees(outputs), space.nodes, space.to_partition, space.gradients.entries,
            space.child_sizes, max_segments=max_parents,
        )  # fmt: skip
        if self.backend.workers.is_alone:
            return space.child_sizes
        space.total_sizes[:] = space.child_sizes
        return self.backend.workers.all_reduce(space.total_sizes)

    def open_children(self, step: Step, parents: range, total_sizes: Array | None) -> None:
        space = self.space
        self.ops.open_children(
            space.to_partition, space.child_sizes, total_sizes, self.plan.n_rows, space.nodes,
            space.level, space.to_build, parents=parents, first_slot=step.first_slot,
            subtract=step.subtract,
        )  # fmt: skip
