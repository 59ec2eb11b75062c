"""Growth by histograms, depth-wise or by loss, the same code on every backend."""

from collections.abc import Sequence

from tritonboost.grower.base import Grower
from tritonboost.grower.plan import ROOT, Step
from tritonboost.grower.routing import Router
from tritonboost.grower.settings import Growth
from tritonboost.grower.workspace import HistogramWorkspace
from tritonboost_kernels.records import PLANE_ROWS, Array

# With histograms of at most this for each step, zeroing all at once beats a launch in every step.
_CLEARED_BYTES = 1 << 20


class HistogramGrower(Grower[HistogramWorkspace]):
    """Grows `n_trees` trees side by side, one for each of as many outputs."""

    def __init__(
        self, growth: Growth, router: Router, n_trees: int, n_scanned: int | None = None
    ) -> None:
        """A subclass may keep and scan the histograms of only `n_scanned` features."""
        plan, zeros = growth.plan, growth.backend.zeros
        super().__init__(growth, HistogramWorkspace(plan, router.layout, n_trees, zeros, n_scanned))
        self.router, self.bins = router, router.bins
        room = _CLEARED_BYTES * sum(step.subtract for step in plan.all_steps)
        self._clears_at_once = plan.packed and self.space.histograms.nbytes <= room

    def grow(self, outputs: slice) -> None:
        if self._clears_at_once:
            self.space.histograms[:] = 0
        self.start(outputs)
        self.score_splits(ROOT, outputs)
        self.take_steps(self.plan.steps, outputs)
        if not self.plan.repeated:
            self.choose_splits(self.plan.capacity // 2)

    def take_steps(self, steps: Sequence[Step], outputs: slice) -> None:
        for step in steps:
            n_parents = step.n_open // 2
            self.choose_splits(n_parents)
            self.router.divide_rows(self.space, step, n_parents, outputs)
            self.router.open_children(self.space, step, range(n_parents))
            self.score_splits(step, outputs)

    def score_splits(self, step: Step, outputs: slice) -> None:
        """Find the best split of every open node."""
        if self.plan.packed:
            self._score_packed(step, outputs)
        else:
            self.build_histograms(step, outputs)
            self.scan_histograms(step, outputs)

    def choose_splits(self, max_splits: int) -> None:
        """Split the scored nodes that the policy and the penalties allow."""
        self.split_nodes(max_splits, self.space.left_sums)

    def build_histograms(self, step: Step, outputs: slice) -> None:
        """Sum the gradients of the listed nodes by feature and bin, into the step's slots."""
        space, fresh = self.space, self.space.histograms[step.slots]
        self.ops.build_histograms(
            self.bins.of_trees(outputs), space.gradients, space.to_build, fresh
        )
        self.backend.all_reduce(fresh)

    def scan_histograms(self, step: Step, outputs: slice, gains: Array | None = None) -> None:
        """Score every candidate split. Keep each node's best, or else write them all to `gains`."""
        space = self.space
        self.choose_features(step, outputs)
        self.ops.scan_histograms(
            space.histograms, self.bins, space.level, space.rules, self.constraints, space.nodes,
            space.left_sums, gains, max_open=step.n_open, n_kept=step.n_kept,
        )  # fmt: skip

    def split_nodes(self, max_splits: int, left_sums: Array | None = None) -> None:
        """Give nodes their children, whose sums are in the scan's `left_sums` or in the nodes."""
        space = self.space
        self.ops.split_nodes(
            space.level, left_sums, space.rules, self.constraints.monotone, space.nodes,
            space.to_partition, space.child_sizes, policy=self.plan.policy, max_splits=max_splits,
            max_depth=self.plan.max_depth,
        )  # fmt: skip

    def _score_packed(self, step: Step, outputs: slice) -> None:
        space, small_rows = self.space, -1 if self.plan.high_precision else PLANE_ROWS
        self.ops.build_packed_histograms(
            self.bins.of_trees(outputs), space.gradients, space.to_build,
            space.histograms[step.slots], small_rows=small_rows,
            is_cleared=self._clears_at_once and step.subtract,  # other steps use slots again
        )  # fmt: skip
        self.choose_features(step, outputs)
        self.ops.scan_packed_histograms(
            space.histograms, self.bins, space.level, space.rules, self.constraints, space.nodes,
            space.left_sums, max_open=step.n_open, n_kept=step.n_kept, small_rows=small_rows,
        )  # fmt: skip
