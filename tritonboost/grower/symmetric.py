"""Symmetric trees: all nodes of a level take the split whose gains have the highest sum."""

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.plan import ROOT, Step
from tritonboost.grower.routing import Router
from tritonboost.grower.settings import Growth
from tritonboost_kernels.records import N_BINS


class SymmetricGrower(HistogramGrower):
    """Grows CatBoost's oblivious trees, a level at a time."""

    def __init__(self, growth: Growth, router: Router, n_trees: int) -> None:
        super().__init__(growth, router, n_trees)
        n_directions = 2 if to_host(self.bins.has_missing).any() else 1
        candidates = n_directions, N_BINS, self.plan.n_features
        self.gains = self.backend.zeros((n_trees, self.plan.max_open, *candidates), np.float32)
        self.totals = self.backend.zeros((n_trees, *candidates), np.float64)
        self.best = self.backend.zeros(n_trees, np.int64)

    def grow(self, outputs: slice) -> None:
        self.start(outputs)
        self.score_splits(ROOT, outputs)
        self.sum_gains(resume=False)
        self.adopt_split(ROOT)
        self.split_nodes(1)
        for depth, step in enumerate(self.plan.steps):
            self.grow_level(step, 2**depth, outputs)

    def grow_level(self, step: Step, n_parents: int, outputs: slice) -> None:
        """Split the children of `n_parents` nodes, in batches if their histograms are too many."""
        self.router.divide_rows(self.space, step, n_parents, outputs)
        size = step.n_open // 2
        batches = [range(first, first + size) for first in range(0, n_parents, size)]
        for index, parents in enumerate(batches):
            self.router.open_children(self.space, step, parents)
            self.score_splits(step, outputs)
            self.sum_gains(resume=index > 0)
        self.adopt_split(step)
        # The split is known only now, and the other batches' histograms are gone.
        for parents in batches[:-1]:
            self.router.open_children(self.space, step, parents)
            self.score_splits(step, outputs)
            self.adopt_split(step)
        self.split_nodes(2 * n_parents)

    def score_splits(self, step: Step, outputs: slice) -> None:
        """Write the gain of every candidate split of every open node to `gains`."""
        self.build_histograms(step, outputs)
        self.scan_histograms(step, outputs, self.gains)

    def sum_gains(self, resume: bool) -> None:
        """Sum each candidate's gains over the open nodes; with `resume`, onto earlier batches'."""
        self.ops.sum_level_gains(
            self.gains, self.space.level, self.totals, self.best, resume=resume
        )

    def adopt_split(self, step: Step) -> None:
        """Give every open node the candidate with the highest sum."""
        space = self.space
        self.ops.adopt_level_split(
            space.histograms, self.gains, self.best, space.level, space.rules, space.nodes,
            max_open=step.n_open,
        )  # fmt: skip
