"""Rounds of boosting on a device, for a list of runs. `single` and `stack` say what a round is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.backends.schedule import Stage, assemble
from tritonboost.grower.methods import ReadThresholds
from tritonboost.grower.plan import TableSize
from tritonboost.grower.settings import Growth
from tritonboost.model.ensemble import Ensemble
from tritonboost.training.evaluation import MetricSums, Scoreboard
from tritonboost.training.history import History, TreeDecoder, TreeRing
from tritonboost.training.rates import list_rates, make_shrinkage
from tritonboost.training.run import PreparedRun
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.records import Array


class RunState:
    """What the host knows of a run that is training: its trees and its scores so far."""

    ring: TreeRing  # where its latest trees may still be. Its trainer sets this

    def __init__(
        self,
        prepared: PreparedRun,
        board: Scoreboard,
        read_thresholds: ReadThresholds,
        leaves_orphans: bool = False,
        has_vector_leaves: bool = False,
    ) -> None:
        self.prepared, self.run, self.board = prepared, prepared.run, board
        decoder = TreeDecoder(
            list_rates(self.run.parameters), read_thresholds, leaves_orphans, prepared.numbering,
            self.run.data.table.zero_columns, has_vector_leaves,
        )  # fmt: skip
        self.history = History(self.run.start, decoder)

    def accept(self, n_rounds: int) -> None:
        """Make the next of the issued rounds part of the model, with their scores."""
        self.history.n_rounds += n_rounds
        self.board.accept(n_rounds)

    def ensemble(self) -> Ensemble:
        """The model of the rounds accepted so far."""
        self.ring.fetch()
        return self.history.ensemble(self.history.n_rounds)


class Trainer(ABC):
    """Takes some runs through their rounds in step. On a GPU, a round of them all is one graph.

    A run that stops need not accept all the rounds that were issued for it.
    """

    runs: Sequence[RunState]

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    @abstractmethod
    def stages(self) -> Iterator[Stage]:
        """One round: a tree for each output of each run, all from the same margins."""

    @property
    @abstractmethod
    def margins(self) -> Array:
        """Those of the training rows after the rounds so far: float32 (trees of a round, rows)."""

    def narrow(self, live: Sequence[RunState]) -> None:
        """Note that only these runs need more rounds."""
        self._live = set(live)

    def end_round(self, n_issued: int) -> None:  # noqa: B027
        """Called after each round is issued, with their number in this fit."""

    def boost(self, most_rounds: int) -> int:
        """Issue up to so many rounds, and wait for them and their scores. Returns how many.

        Before the next call, every live run must accept them.
        """
        ring = self._ring
        if ring.is_due:
            ring.collect()
        is_watched = any(each.board.needs_every_round for each in self._live)
        count = 1 if is_watched else min(most_rounds, ring.room, self._sums.most_rounds)
        for _ in range(count):
            self._shrinkage.begin_round(ring.n_issued - self.runs[0].run.start.n_rounds)
            self._round()
            self._sums.end_round()
            ring.n_issued += 1
            self.end_round(ring.n_issued - self.runs[0].run.start.n_rounds)
        ring.decode()  # while the device works
        to_host(self._round_number)
        sums = self._sums.fetch()
        for index, run in enumerate(self.runs):
            if run in self._live:
                run.board.receive([each[:, index] for each in sums])
        return count

    def train(self, n_rounds: int) -> None:
        """Issue and accept so many rounds, with nothing to watch them."""
        while n_rounds:
            n_rounds -= (count := self.boost(n_rounds))
            for each in self.runs:
                each.accept(count)

    def derive(self) -> tuple[Array, Array]:
        """The `values` and `maxima` of the derivatives at `margins`."""
        derivatives = self._growth.derivatives
        for stage in derivatives.stages(self.margins):
            stage()
        return derivatives.values, derivatives.maxima

    def close(self) -> None:
        """Fetch the accepted trees, and give up their memory on the device."""
        self._ring.close()

    def _start(self, growth: Growth, round_number: Array, most_waiting: int) -> None:
        """Make ready for rounds of `runs`, whose trees `growth` makes."""
        parameters = [each.run.parameters for each in self.runs]
        self._growth, self._round_number, self._live = growth, round_number, set(self.runs)
        self._shrinkage = make_shrinkage(parameters, growth.trees, self.backend)
        self._sums = MetricSums([each.board for each in self.runs], most_waiting, self.backend)
        histories = [each.history for each in self.runs]
        n_rounds = max(each.n_estimators for each in parameters)
        self._ring = TreeRing(histories, n_rounds, growth.trees, self.backend)
        for each in self.runs:
            each.ring = self._ring
        self._round = assemble(self.stages(), self.backend)


def measure_table(prepared: PreparedRun) -> TableSize:
    """The size of a run's training table, for its plan of growth."""
    n_rows, n_features = prepared.training.features.shape
    return TableSize(
        n_rows=n_rows,
        n_features=n_features,
        n_summed_rows=prepared.training.metadata.n_rows,
        high_precision=prepared.run.parameters.precision == "high",
    )


def count_share(subsample: float) -> int:
    """`subsample` as the ops take it: in parts of `EVERY_ROW`."""
    return math.ceil(subsample * EVERY_ROW)


def start_round_number(n_trees: int, n_rounds: int, backend: Backend) -> Array:
    """The counter of rounds on the device, int32 (trees,), from which random draws are hashed."""
    return backend.upload(np.full(n_trees, n_rounds, np.int32))
