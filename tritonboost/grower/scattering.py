"""Workers on a wide table: each sums and scans only its own share of the features' histograms.

That halves the bytes on the wire, and divides the scan and the kept histograms among the workers.
"""

import math

import numpy as np

from tritonboost.grower.context import Context
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.plan import ROOT, Step
from tritonboost_kernels.records import N_BINS, Array, Bins, Constraints, padded_width

LEAST_FEATURES = 128  # with fewer, a second collective in each step costs more than it saves


class ScatteringGrower(HistogramGrower):
    def __init__(self, context: Context, n_trees: int) -> None:
        backend, plan, workers = context.backend, context.plan, context.backend.workers
        self.share = padded_width(-(-plan.n_features // workers.size))
        super().__init__(context, n_trees, self.share)
        self.left_sums = None
        self.first_feature = workers.rank * self.share
        n_built = max(
            len(range(plan.n_slots)[step.slots])
            for step in [ROOT, *plan.steps, plan.repeated or ROOT]
        )
        self.built = backend.zeros(
            (n_built, n_trees, N_BINS, 2, padded_width(plan.n_features)), np.int64
        )
        self.outgoing = backend.zeros(
            workers.size * n_built * n_trees * N_BINS * 2 * self.share, np.int64
        )
        counts = (
            self.own_features(each, np.int32) for each in (self.bins.n_cuts, self.bins.has_missing)
        )
        self.own_bins = Bins(self.bins.by_row, self.bins.by_column, *counts)
        self.own_monotone = self.own_features(context.monotone, np.int32)

    def score_splits(self, step: Step, outputs: slice) -> None:
        space, workers = self.space, self.backend.workers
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
            self.own_monotone, self.own_features(self.constraints.allowed, np.uint8)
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

    def own_features(self, array: Array | None, dtype: type[np.generic]) -> Array | None:
        """Along the last axis. Features past the table's end get zeros, and so never a split."""
        if array is None:
            return None
        own = self.backend.zeros((*array.shape[:-1], self.share), dtype)
        present = array[..., self.first_feature : self.first_feature + self.share]
        own[..., : present.shape[-1]] = present
        return own
