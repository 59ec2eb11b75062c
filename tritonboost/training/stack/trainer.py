"""The rounds of a stack of runs."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.schedule import Stage
from tritonboost.grower.methods import choose_grower, plan_packing, read_cuts
from tritonboost.grower.plan import Plan, TableSize, plan_histograms
from tritonboost.grower.routing import choose_router
from tritonboost.grower.sampling import StackSampling, count_features
from tritonboost.grower.settings import list_penalties, prepare_growth
from tritonboost.objectives.derivatives import weigh_errors
from tritonboost.training.evaluation import Scoreboard
from tritonboost.training.run import PreparedRun
from tritonboost.training.stack.losses import StackDerivatives, StackMetrics
from tritonboost.training.stack.tables import BinnedSets, StackedSet, stack_set
from tritonboost.training.trainer import RunState, Trainer, count_share, start_round_number
from tritonboost_kernels.common.hashing.reference import Purpose, stream_key
from tritonboost_kernels.records import Array, TreeDraws

_MOST_WAITING_ROUNDS = 32
_LEAST_LIVE_SHARE = 0.7  # below it the stack is built anew, which costs a capture of its round


class Member(NamedTuple):
    """A run that can be stacked."""

    prepared: PreparedRun
    binned: BinnedSets
    plan: Plan  # that it would follow alone


class StackTrainer(Trainer):
    """Trains runs that `grouping` has found alike, with one launch of each op for them all."""

    def __init__(self, members: Sequence[Member], backend: Backend) -> None:
        super().__init__(backend)
        readers = {each.binned: read_cuts(each.binned.cuts) for each in members}
        self.runs = [
            RunState(prepared, Scoreboard(prepared.run, backend), readers[binned])
            for prepared, binned, _ in members
        ]
        self._members = dict(zip(self.runs, members, strict=True))
        self._sets = [self._stack(index, members) for index in range(len(members[0].binned.bins))]
        self._build()

    def stages(self) -> Iterator[Stage]:
        ops, growth, shrinkage = self.backend.ops, self._growth, self._shrinkage
        training, *evaluated = self._sets
        plan, n_trees = growth.plan, len(growth.trees.left)
        subsample = fmean(each.run.parameters.subsample for each in self.runs)
        router = choose_router(plan, subsample)(training.bins, plan, n_trees, self.backend)
        yield from growth.derivatives.stages(training.by_tree)
        yield from choose_grower(plan)(growth, router, n_trees).stages(slice(0, n_trees))
        yield from shrinkage.stages()
        tables = [router.table, *(each.bins for each in evaluated)]
        for table, data in zip(tables, self._sets, strict=True):
            yield partial(ops.walk_trees, table, shrinkage.trees, shrinkage.rate, data.by_tree)
        if evaluated:
            yield partial(StackMetrics(self.runs, evaluated, self.backend).score, self._sums)
        yield partial(ops.record_trees, growth.trees, self._round_number, self._ring.trees)

    @property
    def margins(self) -> Array:
        return self._sets[0].by_tree

    def narrow(self, live: Sequence[RunState]) -> None:
        """A stopped run first samples no rows, which makes it cheap. Later it is dropped."""
        if len(live) == len(self._live):
            return
        super().narrow(live)
        is_live = np.array([each in self._live for each in self.runs])
        if is_live.mean() >= _LEAST_LIVE_SHARE:
            by_tree = np.repeat(is_live, len(self._draws.share) // len(self.runs))
            self._draws.share[:] *= self.backend.upload(by_tree.astype(np.int32))
            return
        self.close()
        del self._round, self._growth, self._shrinkage  # before their successors take memory
        self.runs = [each for each in self.runs if each in self._live]
        self._sets = [each.take(np.flatnonzero(is_live), self.backend) for each in self._sets]
        self._build()

    def _stack(self, index: int, members: Sequence[Member]) -> StackedSet:
        sets = [[each.prepared.training, *each.prepared.evaluated][index] for each in members]
        metadata = [each.metadata for each in sets]
        if index == 0:
            by_run = zip(members, metadata, strict=True)
            metadata = [each.prepared.run.task.weighted_for_gradients(own) for each, own in by_run]
        margins = [each.start_margins() for each in sets]
        return stack_set(index, [each.binned for each in members], metadata, margins, self.backend)

    def _build(self) -> None:
        members, training = [self._members[each] for each in self.runs], self._sets[0]
        runs = [each.prepared.run for each in members]
        n_runs, n_outputs, n_rows = training.margins.shape
        plan = plan_packing(plan_stack(members, n_rows, len(training.bins.n_cuts)), self.backend)
        number = start_round_number(n_runs * n_outputs, self.runs[0].history.n_rounds, self.backend)
        draws = _list_draws(members)
        is_limited = bool(draws.feature_counts.min() < plan.n_features)
        is_limited |= bool(draws.max_depth.min() < plan.max_depth)
        self._draws, units = self.backend.upload_all(draws), self._list_units(n_rows)
        sampling = StackSampling(self.backend, is_limited, self._draws, number, units)
        penalties = [
            list_penalties(each.parameters, n_outputs, weigh_errors(each.task, each.data.metadata))
            for each in runs
        ]
        monotone, groups, _ = members[0].prepared.constraints
        constraints = members[0].prepared.constraints._replace(
            monotone=np.pad(monotone, (0, plan.n_features - len(monotone))),
            groups=groups if len(groups) else np.zeros((0, plan.n_features), np.uint8),
        )
        derivatives = StackDerivatives(self.runs, training, number, self.backend)
        growth = prepare_growth(
            plan, np.hstack(penalties), constraints, sampling, derivatives, self.backend
        )
        self._start(growth, number, _MOST_WAITING_ROUNDS)

    def _list_units(self, n_rows: int) -> Array | None:
        """int32 (trees, rows) of each row's query, if any run samples whole queries."""
        runs = [each.run for each in self.runs]
        samples = any(each.parameters.subsample < 1 for each in runs)
        if runs[0].data.metadata.grouping is None or not samples:
            return None
        units = self.backend.zeros((len(runs), runs[0].task.n_outputs, n_rows), np.int32)
        for own, data in zip(units, (each.data.metadata for each in runs), strict=True):
            own[:, : data.n_rows] = data.ranked.query_of_rows(self.backend)
        return units.reshape(-1, n_rows)


def plan_stack(members: Sequence[Member], n_rows: int, n_features: int) -> Plan:
    """The plan of the deepest member, for a table of this size."""
    deepest = max(members, key=lambda each: (each.plan.max_depth, each.plan.capacity))
    size = TableSize(
        n_rows=n_rows,
        n_features=n_features,
        n_summed_rows=max(each.plan.n_summed_rows for each in members),
        high_precision=deepest.plan.high_precision,
    )
    return plan_histograms(deepest.prepared.run.parameters, size)


def _list_draws(members: Sequence[Member]) -> TreeDraws:
    """What each of the members' trees samples, on the host."""
    trees = []
    for prepared, _, plan in members:
        parameters = prepared.run.parameters
        purposes = Purpose.ROUNDING, Purpose.ROWS, Purpose.FEATURES
        keys = [stream_key(parameters.random_state, each) for each in purposes]
        counts = plan.n_features, *count_features(parameters, plan.n_features)
        share = count_share(parameters.subsample)
        trees += [
            (*keys, output, share, counts, plan.max_depth)
            for output in range(prepared.run.task.n_outputs)
        ]
    return TreeDraws(*(np.array(field, np.int32) for field in zip(*trees, strict=True)))
