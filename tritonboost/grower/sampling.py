"""The random choices of a round: of rows, of features, and in the rounding of gradients."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.grower.workspace import Workspace
from tritonboost.parameters import Parameters
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.records import Array, RandomStream, TreeDraws


@dataclass(frozen=True)
class Sampling(ABC):
    """Calls the two ops of growth that draw. `outputs` says which of a round's trees are meant."""

    backend: Backend
    leaves_out_features: bool  # whether any node may get fewer than all features

    @abstractmethod
    def round_gradients(
        self, values: Array, maxima: Array, bits: int, space: Workspace, outputs: slice
    ) -> None:
        """Sample the rows, and round their derivatives into `space.gradients`."""

    @abstractmethod
    def choose_features(
        self, space: Workspace, groups: Array | None, allowed: Array, max_open: int, outputs: slice
    ) -> None:
        """Fill `allowed` with the features that each open node may split on."""


@dataclass(frozen=True)
class RunSampling(Sampling):
    """For the trees of one run."""

    rows: RandomStream
    row_share: int  # of `hashing.EVERY_ROW`
    features: RandomStream
    feature_counts: tuple[int, ...]  # from `count_features`
    rounding: RandomStream
    mean_times: Array | None = None  # the inverses of the features' weights, if they have any
    # With the inputs of `compute_gradients`, rounding computes the derivatives, and skips `values`.
    to_derive: tuple[str, Array, Array, Array, Array | None] | None = None

    def round_gradients(
        self, values: Array, maxima: Array, bits: int, space: Workspace, outputs: slice
    ) -> None:
        share = self.row_share if self.row_share < EVERY_ROW else None
        ops, draws = self.backend.ops, (self.rounding, self.rows, share)
        if self.to_derive is not None:
            ops.derive_and_round(*self.to_derive, maxima, *draws, bits, space.gradients)
            return
        ops.round_gradients(
            values, maxima, *draws, outputs.start, bits, space.gradients,
            by_row=space.entries_follow_rows,
        )  # fmt: skip

    def choose_features(
        self, space: Workspace, groups: Array | None, allowed: Array, max_open: int, outputs: slice
    ) -> None:
        ops, draw = self.backend.ops, (space.level, space.nodes, self.features, outputs.start)
        counts = self.feature_counts
        if self.mean_times is None:
            ops.choose_features(*draw, counts, groups, allowed, max_open=max_open)
        else:  # the first op then applies only the interaction constraints
            ops.choose_features(*draw, (allowed.shape[2],) * 3, groups, allowed, max_open=max_open)
            ops.draw_weighted_features(*draw, counts, self.mean_times, allowed, max_open=max_open)


@dataclass(frozen=True)
class StackSampling(Sampling):
    """For the trees of several runs, which all grow side by side."""

    draws: TreeDraws
    round_number: Array
    units: Array | None  # int32 (trees, rows), if rows of one query share their draw

    def round_gradients(
        self, values: Array, maxima: Array, bits: int, space: Workspace, outputs: slice
    ) -> None:
        self.backend.ops.round_run_gradients(
            values, maxima, self.draws, self.round_number, self.units, bits, space.gradients
        )

    def choose_features(
        self, space: Workspace, groups: Array | None, allowed: Array, max_open: int, outputs: slice
    ) -> None:
        self.backend.ops.choose_run_features(
            space.level, space.nodes, self.draws, self.round_number, groups, allowed,
            max_open=max_open,
        )  # fmt: skip


def count_features(parameters: Parameters, n_features: int) -> tuple[int, ...]:
    """How many features a tree draws, then each level from those, then each node from those."""
    counts = [n_features]
    shares = parameters.colsample_bytree, parameters.colsample_bylevel, parameters.colsample_bynode
    for share in shares:
        counts.append(max(int(np.float32(share) * np.float32(counts[-1])), 1))  # 0.29 of 100 is 29
    return tuple(counts[1:])
