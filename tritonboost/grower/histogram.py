"""Growth by histograms, depth-wise or by loss, the same code on every backend.

The host does not learn how a tree is turning out. It issues the steps of a plan, and ops read from
lists on the device how much there is to do, which may be nothing.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.grower.context import Context
from tritonboost.grower.plan import ROOT, Step
from tritonboost.grower.workspace import Workspace
from tritonboost.schedule import OnHost, Stage
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.common.hashing.reference import EVERY_ROW, Purpose
from tritonboost_kernels.records import Array, Constraints, Rules

_STEPS_BETWEEN_LOOKS = 4


class HistogramGrower:
    """Grows `n_trees` trees side by side, one for each of as many outputs."""

    gains: Array = None  # of every candidate, if the scan is not to choose among them

    def __init__(self, context: Context, n_trees: int) -> None:
        self.context, self.plan, self.backend = context, context.plan, context.backend
        self.ops, self.bins = context.backend.ops, context.rows.bins
        self.space = Workspace(self.plan, n_trees, self.backend.zeros)
        self.settings = Rules(*(each[:n_trees] for each in context.settings))
        self.feature_counts = _count_features(context)
        allowed = None
        if self.feature_counts[-1] < self.plan.n_features or context.groups is not None:
            allowed = self.backend.zeros(self.space.left_sums.shape[:3], np.uint8)
        self.constraints = Constraints(context.monotone, allowed)

    def stages(self, outputs: slice) -> Iterator[Stage]:
        """Fill the places `outputs` of the context's `grown` from its derivatives."""
        yield partial(self.grow, outputs)
        if self.plan.repeated is not None:
            steps = [self.plan.repeated] * _STEPS_BETWEEN_LOOKS
            take_steps = self.backend.replayable(partial(self.take_steps, steps, outputs))
            yield OnHost(partial(self._repeat_until_done, take_steps))
        yield partial(self.finish, outputs)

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
            total_sizes = self.partition(n_parents)
            self.open_children(step, range(n_parents), total_sizes)
            self.score_splits(step, outputs)

    def _repeat_until_done(self, take_steps: Stage) -> None:
        take_steps()
        while to_host(self.space.to_partition.size).any():
            take_steps()

    def plant(self, outputs: slice) -> None:
        context, space = self.context, self.space
        maxima = context.derivatives.maxima[outputs]
        self.ops.round_gradients(
            context.derivatives.values[outputs], maxima, context.streams[Purpose.ROUNDING],
            context.streams[Purpose.ROWS],
            context.row_share if context.row_share < EVERY_ROW else None, outputs.start,
            magnitude_bits(self.plan.n_rows, self.plan.high_precision), space.gradients,
        )  # fmt: skip
        self.backend.all_reduce(space.gradients.totals)
        self.ops.plant_roots(
            space.gradients, maxima, self.settings, space.rules, space.nodes, space.level,
            space.to_build,
        )  # fmt: skip

    def score_splits(self, step: Step, outputs: slice) -> None:
        context, space = self.context, self.space
        fresh = space.histograms[step.slots]
        self.ops.build_histograms(self.bins, space.gradients, space.to_build, fresh)
        self.backend.all_reduce(fresh)
        if self.constraints.allowed is not None:
            self.ops.choose_features(
                space.level, space.nodes, context.streams[Purpose.FEATURES], outputs.start,
                self.feature_counts, context.groups, self.constraints.allowed, max_open=step.n_open,
            )  # fmt: skip
        self.ops.scan_histograms(
            space.histograms, self.bins, space.level, space.rules, self.constraints, space.nodes,
            space.left_sums, self.gains, max_open=step.n_open, n_kept=step.n_kept,
        )  # fmt: skip

    def choose_splits(self, max_splits: int) -> None:
        space = self.space
        self.ops.split_nodes(
            space.level, space.left_sums, space.rules, self.context.monotone, space.nodes,
            space.to_partition, space.child_sizes, policy=self.plan.policy, max_splits=max_splits,
            max_depth=self.plan.max_depth,
        )  # fmt: skip

    def partition(self, max_parents: int) -> Array:
        """Returns the children's sizes over all workers."""
        space = self.space
        self.ops.partition_rows(
            self.bins, space.nodes, space.to_partition, space.gradients.entries, space.child_sizes,
            max_segments=max_parents,
        )  # fmt: skip
        return self.backend.all_reduce(space.child_sizes, in_place=False)

    def open_children(self, step: Step, parents: range, total_sizes: Array) -> None:
        space = self.space
        self.ops.open_children(
            space.to_partition, space.child_sizes, total_sizes, self.plan.n_rows, space.nodes,
            space.level, space.to_build, parents=parents, first_slot=step.first_slot,
            subtract=step.subtract,
        )  # fmt: skip

    def finish(self, outputs: slice) -> None:
        context, space = self.context, self.space
        self.ops.finish_trees(
            space.nodes, space.rules, space.gradients.scales, outputs.start, context.grown,
            context.limits,
        )  # fmt: skip


def _count_features(context: Context) -> tuple[int, ...]:
    """How many features a tree draws, then each level from those, then each node from those."""
    parameters, counts = context.parameters, [context.plan.n_features]
    shares = parameters.colsample_bytree, parameters.colsample_bylevel, parameters.colsample_bynode
    for share in shares:
        counts.append(max(int(np.float32(share) * np.float32(counts[-1])), 1))  # 0.29 of 100 is 29
    return tuple(counts[1:])
