"""Trees that grow side by side and all take the same splits: those with the best summed gain.

Each keeps its own gradients, rows and histograms, so every step but the scan is the usual one.
"""

from tritonboost.backends.base import to_host
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.plan import Step
from tritonboost.grower.routing import Router
from tritonboost.grower.settings import Growth
from tritonboost.grower.symmetric import SymmetricGrower
from tritonboost_kernels.records import Array


class JointGrower(HistogramGrower):
    """Grows depth-wise or by loss. The trees' derivatives must have the same maxima."""

    def __init__(self, growth: Growth, router: Router, n_trees: int) -> None:
        super().__init__(growth, router, n_trees)
        self._n_directions = 2 if to_host(self.bins.has_missing).any() else 1

    def scan_histograms(self, step: Step, outputs: slice, gains: Array | None = None) -> None:
        space = self.space
        self.choose_features(step, outputs)
        self.ops.scan_joint_histograms(
            space.histograms, self.bins, space.level, space.rules, self.constraints, space.nodes,
            space.left_sums, gains, max_open=step.n_open, n_kept=step.n_kept,
            n_directions=self._n_directions,
        )  # fmt: skip


class JointSymmetricGrower(JointGrower, SymmetricGrower):
    """Gives each level the split whose gains have the highest sum over its nodes and the trees."""
