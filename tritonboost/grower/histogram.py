"""Depth-wise growth by histograms, the same code on every backend.

The host never learns how a tree is turning out. It issues every level up to the greatest depth,
and ops read from lists on the device how much there is to do, which may be nothing.
"""

import math

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.grower.workspace import TreeBounds, Workspace
from tritonboost.parameters import Parameters
from tritonboost_kernels.common.hashing.reference import Purpose, stream_key
from tritonboost_kernels.records import Array, Bins, GrownTrees, Rules
from tritonboost_kernels.round_gradients.reference import magnitude_bits

_LEAST_GAIN = 1e-6  # XGBoost's; `plant_roots` lowers it for tiny gradients


class HistogramGrower:
    """Grows `n_trees` trees side by side, one for each of as many outputs."""

    def __init__(
        self, bins: Bins, bounds: TreeBounds, n_trees: int, parameters: Parameters, backend: Backend
    ) -> None:
        self.bins, self.bounds, self.parameters, self.backend = bins, bounds, parameters, backend
        self.ops = backend.ops
        self.space = Workspace(bounds, n_trees, backend.zeros)
        self.depth = len(bounds.open_nodes)
        self.key = stream_key(parameters.random_state, Purpose.ROUNDING)
        settings = Rules(
            reg_lambda=parameters.reg_lambda,
            reg_alpha=parameters.reg_alpha,
            min_child_weight=parameters.min_child_weight,
            max_delta_step=parameters.max_delta_step or math.inf,
            gamma=parameters.gamma,
            least_gain=_LEAST_GAIN,
        )
        self.settings = Rules(*(backend.upload(np.full(n_trees, value)) for value in settings))

    def grow(
        self, derivatives: Array, maxima: Array, round_number: Array, first_output: int
    ) -> None:
        self._plant(derivatives, maxima, round_number, first_output)
        for depth in range(self.depth):
            self._build_histograms(depth)
            self._score_splits(depth)
            self._choose_splits()
            if depth + 1 < self.depth:
                self._descend(depth)

    def finish(
        self, round_number: Array, first_output: int, grown: GrownTrees, margins: Array
    ) -> None:
        """Record the trees in `grown` and add them to their outputs' `margins`."""
        space = self.space
        self.ops.finish_trees(
            space.nodes, space.rules, space.gradients.scales, self.parameters.learning_rate,
            round_number, first_output, space.values, grown,
        )  # fmt: skip
        self.ops.walk_trees(self.bins, space.nodes, space.values, self.depth, margins)

    def _plant(
        self, derivatives: Array, maxima: Array, round_number: Array, first_output: int
    ) -> None:
        space = self.space
        bits = magnitude_bits(self.bounds.n_rows, self.bounds.high_precision)
        self.ops.round_gradients(
            derivatives, maxima, self.key, round_number, first_output, bits, space.gradients
        )
        self.backend.all_reduce(space.gradients.totals)
        self.ops.plant_roots(
            space.gradients, maxima, self.settings, space.rules, space.nodes, space.level,
            space.to_build,
        )  # fmt: skip

    def _build_histograms(self, depth: int) -> None:
        """Only for the smaller of two siblings: the scan subtracts it from their parent's."""
        space, slots = self.space, self.bounds.slots
        fresh = space.histograms[slots[depth] : slots[depth + 1]]
        self.ops.build_histograms(self.bins, space.gradients, space.to_build, fresh)
        self.backend.all_reduce(fresh)

    def _score_splits(self, depth: int) -> None:
        space = self.space
        self.ops.scan_histograms(
            space.histograms, self.bins, space.level, space.rules, space.nodes, space.left_sums,
            max_open=self.bounds.open_nodes[depth],
            n_kept=self.bounds.slots[depth] if depth + 1 < self.depth else 0,
            clip=self.parameters.max_delta_step > 0,
        )  # fmt: skip

    def _choose_splits(self) -> None:
        space = self.space
        self.ops.split_nodes(
            space.level, space.left_sums, space.rules, space.nodes, space.to_partition,
            space.child_sizes,
        )  # fmt: skip

    def _descend(self, depth: int) -> None:
        """Hand the rows to the new children, which become the open nodes."""
        space = self.space
        self.ops.partition_rows(
            self.bins, space.nodes, space.to_partition, space.gradients.entries, space.child_sizes,
            max_segments=self.bounds.open_nodes[depth],
        )  # fmt: skip
        total_sizes = self.backend.all_reduce(space.child_sizes, in_place=False)
        self.ops.open_children(
            space.to_partition, space.child_sizes, total_sizes, self.bounds.n_rows,
            self.bounds.slots[depth + 1], space.nodes, space.level, space.to_build,
        )  # fmt: skip
