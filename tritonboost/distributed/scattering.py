"""Workers on a wide table: each sums and scans only its own share of the features' histograms.

That halves the bytes on the wire, and divides the scan and the kept histograms among the workers.
"""

import math
from functools import partial

import numpy as np

from tritonboost.distributed.collectives import GroupCollectives
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.methods import MakeGrower, choose_grower
from tritonboost.grower.plan import Plan, Step
from tritonboost.grower.routing import Router
from tritonboost.grower.settings import Growth
from tritonboost_kernels.records import N_BINS, Array, Bins, Constraints, padded_width

_LEAST_FEATURES = 128  # with fewer, a second collective in each step costs more than it saves


def choose_group_grower(workers: GroupCollectives, plan: Plan) -> MakeGrower:
    """Like `choose_grower`, for the workers of a group."""
    if plan.n_features < _LEAST_FEATURES or plan.policy == "symmetric":
        return choose_grower(plan)
    return partial(ScatteringGrower, workers)


class ScatteringGrower(HistogramGrower):
    """Reduce-scatters the histograms by feature, and then exchanges only the best splits."""

    def __init__(
        self, workers: GroupCollectives, growth: Growth, router: Router, n_trees: int
    ) -> None:
        backend, plan = growth.backend, growth.plan
        self.workers, self.share = workers, padded_width(-(-plan.n_features // workers.size))
        super().__init__(growth, router, n_trees, n_scanned=self.share)
        self.first_feature = workers.rank * self.share
        n_built = max(step.slots.stop - step.slots.start for step in plan.all_steps)
        self.built = backend.zeros(
            (n_built, n_trees, N_BINS, 2, padded_width(plan.n_features)), np.int64
        )
        self.outgoing = backend.zeros(
            workers.size * n_built * n_trees * N_BINS * 2 * self.share, np.int64
        )
        counts = (
            self._own_features(each, np.int32) for each in (self.bins.n_cuts, self.bins.has_missing)
        )
        self.own_bins = Bins(self.bins.by_row, self.bins.by_column, *counts)
        self.own_monotone = self._own_features(self.constraints.monotone, np.int32)

    def score_splits(self, step: Step, outputs: slice) -> None:
        space, workers = self.space, self.workers
        fresh = space.histograms[step.slots]
        built = self.built[: len(fresh)]
        self.ops.build_histograms(
            self.bins.of_trees(outputs), space.gradients, space.to_build, built
        )
        parts = self.outgoing[: workers.size * math.prod(fresh.shape)].reshape(
            workers.size, *fresh.shape
        )
        for worker, part in enumerate(parts):
            features = built[..., worker * self.share : (worker + 1) * self.share]
            part[..., : features.shape[-1]] = features
        workers.reduce_scatter(parts, fresh)

        self.choose_features(step, outputs)
        constraints = Constraints(
            self.own_monotone, self._own_features(self.constraints.allowed, np.uint8)
        )
        self.ops.scan_histograms(
            space.histograms, self.own_bins, space.level, space.rules, constraints, space.nodes,
            space.left_sums, None, max_open=step.n_open, n_kept=step.n_kept,
        )  # fmt: skip
        offers = self.backend.zeros((workers.size, len(space.left_sums), step.n_open, 3), np.int64)
        self.ops.offer_splits(
            space.level, space.nodes, space.left_sums, self.first_feature, offers[workers.rank]
        )
        self.ops.accept_splits(workers.all_reduce(offers), space.level, space.nodes)

    def choose_splits(self, max_splits: int) -> None:
        self.split_nodes(max_splits)  # `accept_splits` has given the nodes their children's sums

    def _own_features(self, array: Array | None, dtype: type[np.generic]) -> Array | None:
        """This worker's share of the last axis. Features past the end get zeros, so never split."""
        if array is None:
            return None
        own = self.backend.zeros((*array.shape[:-1], self.share), dtype)
        present = array[..., self.first_feature : self.first_feature + self.share]
        own[..., : present.shape[-1]] = present
        return own
