"""What all growers do alike: plant a tree, draw its features and finish it.

The host does not learn how a tree is turning out. It issues the steps of a plan, and ops read from
lists on the device how much there is to do, which may be nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.grower.context import Context
from tritonboost.grower.plan import Step
from tritonboost.grower.workspace import Workspace
from tritonboost.schedule import OnHost, Stage
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.common.hashing.reference import EVERY_ROW, Purpose
from tritonboost_kernels.records import Constraints, Regularisation

_STEPS_BETWEEN_LOOKS = 4  # even, so that the exact method ends in the buffer that it started in
Space = TypeVar("Space", bound=Workspace)


class Grower(ABC, Generic[Space]):
    def __init__(self, context: Context, space: Space) -> None:
        self.context, self.plan, self.backend = context, context.plan, context.backend
        self.ops, self.space = context.backend.ops, space
        n_trees = len(space.nodes.left)
        self.settings = Regularisation(*(each[:n_trees] for each in context.settings))
        self.feature_counts = _count_features(context)
        allowed, shape = None, (n_trees, self.plan.max_open, self.plan.n_features)
        if self.feature_counts[-1] < self.plan.n_features or context.groups is not None:
            allowed = self.backend.zeros(shape, np.uint8)
        self.constraints = Constraints(context.monotone, allowed)

    def stages(self, outputs: slice) -> Iterator[Stage]:
        """Fill the places `outputs` of the context's `grown` from its derivatives."""
        yield partial(self.grow, outputs)
        if self.plan.repeated is not None:
            steps = [self.plan.repeated] * _STEPS_BETWEEN_LOOKS
            take_steps = self.backend.replayable(partial(self.take_steps, steps, outputs))
            yield OnHost(partial(self._repeat_until_done, take_steps))
        yield partial(self.finish, outputs)

    @abstractmethod
    def grow(self, outputs: slice) -> None:
        """Plant the trees and take the plan's fixed steps."""

    @abstractmethod
    def take_steps(self, steps: list[Step], outputs: slice) -> None: ...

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
            magnitude_bits(self.plan.n_all_rows, self.plan.high_precision), space.gradients,
            by_row=self.plan.policy == "exact",
        )  # fmt: skip
        self.backend.workers.all_reduce(space.gradients.totals)
        self.ops.plant_roots(
            space.gradients, maxima, self.settings, space.rules, space.nodes, space.level,
            space.to_build,
        )  # fmt: skip

    def choose_features(self, step: Step, outputs: slice) -> None:
        context, space = self.context, self.space
        if self.constraints.allowed is not None:
            self.ops.choose_features(
                space.level, space.nodes, context.streams[Purpose.FEATURES], outputs.start,
                self.feature_counts, context.groups, self.constraints.allowed, max_open=step.n_open,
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
