"""Growth by loss in few steps, for devices on which a step costs more than a small node's rows."""

from dataclasses import replace

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.backends.schedule import Stage
from tritonboost.grower.histogram import HistogramGrower
from tritonboost.grower.routing import Router
from tritonboost.grower.settings import Growth
from tritonboost.grower.workspace import allocate_nodes


class AheadGrower(HistogramGrower):
    """Splits several leaves in each step, and in the end keeps the splits whose turn came.

    The trees are those of `HistogramGrower`. `growth.split_ahead` explains why.
    """

    def __init__(self, growth: Growth, router: Router, n_trees: int) -> None:
        plan, zeros = growth.plan, growth.backend.zeros
        pooled = replace(plan, capacity=plan.pool_capacity)
        super().__init__(growth._replace(plan=pooled), router, n_trees)
        self._numbers = zeros((n_trees, pooled.capacity), np.int32)
        self._reached = allocate_nodes(n_trees, plan.capacity, zeros)
        self._max_leaves = (plan.capacity + 1) // 2

    def choose_splits(self, max_splits: int) -> None:
        space = self.space
        self.ops.split_ahead(
            space.level, space.left_sums, space.rules, self.constraints.monotone, space.nodes,
            self._numbers, space.to_partition, space.child_sizes, max_splits=max_splits,
            max_leaves=self._max_leaves, max_depth=self.plan.max_depth,
        )  # fmt: skip

    def finish(self, outputs: slice) -> None:
        growth, space = self.growth, self.space
        self.ops.keep_reached_nodes(space.nodes, self._numbers, self._reached)
        self.ops.finish_trees(
            self._reached, space.rules, space.gradients.scales, outputs.start, growth.trees,
            growth.limits,
        )  # fmt: skip

    def _repeat_until_done(self, take_steps: Stage) -> None:
        while to_host(self.space.to_partition.size).any():  # the fixed steps mostly suffice
            take_steps()
