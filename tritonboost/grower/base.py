"""What all growers do alike: start the trees at their roots, draw their features and finish them.

The host does not learn how a tree is turning out. It issues the steps of a plan, and ops read from
lists on the device how much there is to do, which may be nothing.

In every method, `outputs` says which of the round's trees are growing side by side.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.backends.schedule import OnHost, Stage
from tritonboost.grower.plan import Step
from tritonboost.grower.settings import Growth
from tritonboost.grower.workspace import Workspace
from tritonboost_kernels.records import Constraints, Regularisation

Space = TypeVar("Space", bound=Workspace)


class Grower(ABC, Generic[Space]):
    """Turns a round's derivatives into trees, as many at a time as its workspace holds."""

    def __init__(self, growth: Growth, space: Space) -> None:
        self.growth, self.plan, self.space = growth, growth.plan, space
        self.backend, self.ops = growth.backend, growth.backend.ops
        rules, n_trees = growth.rules, len(space.nodes.left)
        allowed, shape = None, (n_trees, self.plan.max_open, self.plan.n_features)
        if growth.sampling.leaves_out_features or rules.groups is not None:
            allowed = self.backend.zeros(shape, np.uint8)
        self.constraints = Constraints(rules.monotone, allowed)

    def stages(self, outputs: slice) -> Iterator[Stage]:
        """The stages of a round that fill `growth.trees[outputs]`."""
        yield partial(self.grow, outputs)
        if self.plan.repeated:
            steps = self.backend.replayable(partial(self.take_steps, self.plan.repeated, outputs))
            yield OnHost(partial(self._repeat_until_done, steps))
        yield partial(self.finish, outputs)

    @abstractmethod
    def grow(self, outputs: slice) -> None:
        """Start the trees and take the plan's fixed steps."""

    @abstractmethod
    def take_steps(self, steps: Sequence[Step], outputs: slice) -> None:
        """Grow the trees further, by a level or a batch of nodes in each step."""

    def start(self, outputs: slice) -> None:
        """Sample the rows, round their derivatives to integers, and put them all in the roots."""
        growth, space = self.growth, self.space
        values, maxima = growth.derivatives.values[outputs], growth.derivatives.maxima[outputs]
        growth.sampling.round_gradients(values, maxima, self.plan.gradient_bits, space, outputs)
        self.backend.all_reduce(space.gradients.totals)
        penalties = Regularisation(*(each[outputs] for each in growth.rules.regularisation))
        self.ops.plant_roots(
            space.gradients, maxima, penalties, space.rules, space.nodes, space.level,
            space.to_build,
        )  # fmt: skip

    def choose_features(self, step: Step, outputs: slice) -> None:
        """Mark the features that each open node may split on, unless it may on all."""
        if (allowed := self.constraints.allowed) is not None:
            groups = self.growth.rules.groups
            self.growth.sampling.choose_features(self.space, groups, allowed, step.n_open, outputs)

    def finish(self, outputs: slice) -> None:
        """Give the nodes their weights, gains and covers in the targets' units."""
        growth, space = self.growth, self.space
        self.ops.finish_trees(
            space.nodes, space.rules, space.gradients.scales, outputs.start, growth.trees,
            growth.limits,
        )  # fmt: skip

    def _repeat_until_done(self, take_steps: Stage) -> None:
        take_steps()
        while to_host(self.space.to_partition.size).any():
            take_steps()
