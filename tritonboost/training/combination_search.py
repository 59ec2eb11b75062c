"""The search for combinations, which ends before the first of a model's trees grows.

A few symmetric trees learn what they can from the features so far. Candidates are scored against
the gradients that those trees leave, the winners become features, and more trees follow. The trees
are thrown away. Nothing here depends on the number of rounds or on `init_model`, so a resumed fit
finds the same combinations again.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.features.counting import key_bytes
from tritonboost.features.derived import Key, WordFlag, columns_of
from tritonboost.features.fitting import Feature, FittedFeatures
from tritonboost.features.numbering import DerivedNumbering
from tritonboost.features.targets import scale_terms
from tritonboost.grower.constraints import ColumnConstraints
from tritonboost.model.trees import Trees
from tritonboost.objectives.penalties import hessian_unit
from tritonboost.parameters import Parameters
from tritonboost.training.candidates import CombinationRules, choose_winners, propose, score_keys
from tritonboost.training.margins import starting_margins
from tritonboost.training.probes import Probed, train_probes
from tritonboost.training.run import PreparedRun, PreparedSet, Run
from tritonboost_kernels.categorical.records import MeanTerms, Permutation

# The rounds of trees before the first step of the search, the keys that it extends, and the most
# that it keeps. Each later step gets a third of the rounds, and half of the others.
_ROUNDS, _BASES, _WINNERS = 30, 32, 16
_LEAST_STEPS = 3
# A small table gets fewer and shallower trees. Learned by heart, it would leave no gradients.
_ROWS_FOR_A_ROUND, _ROWS_FOR_A_LEAF = 64, 32
_DEPTH, _RATE, _PENALTY = 6, 0.5, 3.0
_MOST_SCORED_ROWS = 1 << 20


def find_combinations(
    runs: Sequence[Run], fitted: Sequence[FittedFeatures], backend: Backend
) -> list[list[Key]]:
    """For each run, the combinations that are to become features beside its single columns.

    The runs search in step, so that their trees can share launches.
    """
    pools: list[list[Key]] = [[] for _ in runs]
    live = [
        _Search(run, own, pool, backend)
        for run, own, pool in zip(runs, fitted, pools, strict=True)
        if own.counted and run.parameters.max_ctr_complexity > 1
    ]
    while live:
        probed = train_probes([each.prepare_probe() for each in live], backend)
        live = [each for each in live if each.take_step(probed.pop(0))]
    return pools


class _Search:
    """One run's search, which adds its winners to `pool`."""

    def __init__(self, run: Run, fitted: FittedFeatures, pool: list[Key], backend: Backend) -> None:
        _check_memory_limit(run)
        self._run, self._fitted, self._pool, self._backend = run, fitted, pool, backend
        self._rules = CombinationRules(
            fitted.counted, run.parameters.max_ctr_complexity, *run.constraints[:2]
        )
        self._probe, self._n_steps = _probing_run(run), 0
        self._margins = starting_margins(run.data, self._probe.start, (), backend)

    def prepare_probe(self) -> PreparedRun:
        """The run that grows the next step's trees, from the margins that the last ones left."""
        probe, fitted, margins = self._probe, self._fitted, self._margins
        n_rounds = min(max(probe.data.metadata.n_rows // _ROWS_FOR_A_ROUND, 3), _ROUNDS)
        n_rounds = -(-n_rounds // 3) if self._n_steps else n_rounds
        probe = replace(probe, parameters=replace(probe.parameters, n_estimators=n_rounds))
        # Words are many, and are no components of keys.
        features = [
            each for each in fitted.list_features(self._pool) if not isinstance(each[0], WordFlag)
        ]
        numbering = DerivedNumbering(
            probe.start.columns.count, len(margins), probe.start.features, features, fitted.codes
        )
        matrix, constraints = fitted.training_matrix(features), probe.constraints
        training = PreparedSet(matrix, probe.data.metadata, lambda: margins)
        return PreparedRun(
            probe, training, (), constrain_features(constraints, features), numbering
        )

    def take_step(self, probed: Probed) -> bool:
        """Score the candidates that the probe's trees suggest. Returns whether to go on."""
        grown, share = probed.ensemble, 2 if self._n_steps else 1
        self._margins, self._n_steps = probed.margins, self._n_steps + 1
        features = [*range(grown.columns.count), *grown.features.derived]
        known = [*self._fitted.single_keys, *self._pool]
        if not (candidates := propose(grown.trees, features, known, _BASES // share, self._rules)):
            return False
        gradients = self._gather_gradients(probed)
        score = partial(_score, self._run, self._fitted, gradients, self._backend)
        self._pool += (winners := choose_winners(candidates, _WINNERS // share, score))
        return bool(winners) and self._n_steps < max(self._rules.max_complexity - 1, _LEAST_STEPS)

    def _gather_gradients(self, probed: Probed) -> MeanTerms:
        backend, (n_outputs, _, n_held) = self._backend, probed.derivatives.shape
        held = backend.upload(probed.derivatives).reshape(-1, n_held)
        values = self._run.data.table.shard.gather(held, np.float32, backend)
        return scale_terms(values.reshape(n_outputs, 2, -1), to_host(probed.maxima), backend)


def constrain_features(given: ColumnConstraints, features: Sequence[Feature]) -> ColumnConstraints:
    """Turn constraints on the user's columns into constraints on the finished features.

    A derived feature is never monotone, and is in the groups that hold all the columns it reads.
    """
    firsts = [feature[0] for feature in features]
    directions = [given.monotone[each] if isinstance(each, int) else 0 for each in firsts]
    groups = np.zeros((len(given.groups), len(features)), np.uint8)
    for place, each in enumerate(firsts if len(groups) else ()):
        groups[:, place] = given.groups[:, list(columns_of(each))].all(axis=1)
    weighed = firsts if len(given.weights) else ()
    weights = [given.weights[list(columns_of(each))].mean() for each in weighed]
    return ColumnConstraints(np.array(directions, np.int32), groups, np.array(weights))


def _probing_run(run: Run) -> Run:
    """The run that grows the search's trees."""
    given, step, data = run.parameters, run.parameters.max_delta_step, run.data.metadata
    if run.task.objective.link == "exponent":
        # At this rate, Newton's steps on a logarithm would overshoot.
        step = min(float(np.max(step)) or 1, 1)
    parameters = Parameters(
        learning_rate=_RATE, grow_policy="symmetric", min_child_weight=0,
        max_depth=min(max((data.n_rows // _ROWS_FOR_A_LEAF).bit_length(), 1), _DEPTH),
        reg_lambda=_PENALTY * hessian_unit(run.task, data, our_trees=True), max_delta_step=step,
        precision=given.precision, random_state=given.random_state,
    )  # fmt: skip
    start = replace(run.start, trees=Trees.empty()).between(0, 0)
    return replace(run, parameters=parameters, start=start, evaluation_sets=())


def _score(
    run: Run, fitted: FittedFeatures, gradients: MeanTerms, backend: Backend, keys: list[Key]
) -> list[float]:
    n_times = None if fitted.units.lists_outcomes else _MOST_SCORED_ROWS  # its counts are of all
    permutation = Permutation(*(each[:n_times] for each in fitted.placed_permutation))
    measured = gradients
    if run.data.metadata.classes is None:  # each target in units of its own largest gradient
        measured = gradients._replace(scales=backend.upload(np.ones(gradients.scales.shape)))
    score = partial(score_keys, gradients=measured, units=fitted.units, backend=backend)
    return fitted.counter.map_packs(score, keys, permutation, gradients)


def _check_memory_limit(run: Run) -> None:
    limit = run.parameters.ctr_memory_limit
    needed = key_bytes(run.data.metadata.n_rows, run.task.n_outputs)
    if limit is not None and limit < needed:
        raise ValueError(
            f"ctr_memory_limit is {limit:,} bytes, but one combination needs {needed:,}. Raise it, "
            "or set max_ctr_complexity=1."
        )
