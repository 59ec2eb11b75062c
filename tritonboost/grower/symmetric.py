"""Symmetric trees: all nodes of a level take the split whose gains have the highest sum."""

from functools import partial

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.grower.context import Context
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.plan import ROOT, Step
from tritonboost_kernels.records import N_BINS


class SymmetricGrower(HistogramGrower):
    def __init__(self, context: Context, n_trees: int) -> None:
        super().__init__(context, n_trees)
        self.left_sums = None
        n_directions = 2 if to_host(self.bins.has_missing).any() else 1
        candidates = n_directions, N_BINS, self.plan.n_features
        self.gains = self.backend.zeros((n_trees, self.plan.max_open, *candidates), np.float32)
        self.totals = self.backend.zeros((n_trees, *candidates), np.float64)
        self.best = self.backend.zeros(n_trees, np.int64)

    def grow(self, outputs: slice) -> None:
        self.plant(outputs)
        self.score_splits(ROOT, outputs)
        self.sum_gains(resume=False)
        self.adopt_split(ROOT)
        self.choose_splits(1)
        for depth, step in enumerate(self.plan.steps):
            self.grow_level(step, 2**depth, outputs)

    def grow_level(self, step: Step, n_parents: int, outputs: slice) -> None:
        total_sizes = self.divide_rows(step, n_parents, outputs)
        size = step.n_open // 2
        parents = [range(first, first + size) for first in range(0, n_parents, size)]
        # Each batch opens some of the level's nodes.
        batches = [partial(self.open_children, step, each, total_sizes) for each in parents]
        for index, open_batch in enumerate(batches):
            open_batch()
            self.score_splits(step, outputs)
            self.sum_gains(resume=index > 0)
        self.adopt_split(step)
        # The split is known only now, and the other batches' histograms are gone.
        for open_batch in batches[:-1]:
            open_batch()
            self.score_splits(step, outputs)
            self.adopt_split(step)
        self.choose_splits(2 * n_parents)

    def sum_gains(self, resume: bool) -> None:
        self.ops.sum_level_gains(
            self.gains, self.space.level, self.totals, self.best, resume=resume
        )

    def adopt_split(self, step: Step) -> None:
        space = self.space
        self.ops.adopt_level_split(
            space.histograms, self.gains, self.best, space.level, space.rules, space.nodes,
            max_open=step.n_open,
        )  # fmt: skip
