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
from tritonboost.training.run import PreparedRun, PreparedSet, Run
from tritonboost.training.single import SingleTrainer, choose_method
from tritonboost_kernels.categorical.records import MeanTerms, Permutation
from tritonboost_kernels.records import Array

# The rounds of trees before the first step of the search, the keys that it extends, and the most
# that it keeps. Each later step gets a third of the rounds, and half of the others.
_ROUNDS, _BASES, _WINNERS = 30, 32, 16
_LEAST_STEPS = 3
# A small table gets fewer and shallower trees. Learned by heart, it would leave no gradients.
_ROWS_FOR_A_ROUND, _ROWS_FOR_A_LEAF = 64, 32
_DEPTH, _RATE, _PENALTY = 6, 0.5, 3.0
_MOST_SCORED_ROWS = 1 << 20


def find_combinations(run: Run, fitted: FittedFeatures, backend: Backend) -> list[Key]:
    """The combinations that are to become features of the run, beside its single columns."""
    if not fitted.counted or run.parameters.max_ctr_complexity == 1:
        return []
    _check_memory_limit(run)
    rules = CombinationRules(
        fitted.counted, run.parameters.max_ctr_complexity, *run.constraints[:2]
    )
    probe, pool = _probing_run(run), list[Key]()
    margins = starting_margins(probe.data, probe.start, (), backend)
    n_rounds = min(max(run.data.metadata.n_rows // _ROWS_FOR_A_ROUND, 3), _ROUNDS)
    for step in range(max(rules.max_complexity - 1, _LEAST_STEPS)):
        share = 2 if step else 1
        prepared = _prepare_probe(probe, fitted, pool, margins)
        trainer = SingleTrainer(prepared, choose_method(prepared, backend), backend)
        trainer.train(-(-n_rounds // 3) if step else n_rounds)
        grown = trainer.state.ensemble()
        features = [*range(grown.columns.count), *grown.features.derived]
        known = [*fitted.single_keys, *pool]
        if not (candidates := propose(grown.trees, features, known, _BASES // share, rules)):
            break

        gradients = _find_gradients(trainer, backend)
        del trainer, prepared  # before the packs take their memory
        score = partial(_score, run, fitted, gradients, backend)
        if not (winners := choose_winners(candidates, _WINNERS // share, score)):
            break
        pool += winners
    return pool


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
        n_estimators=_ROUNDS, learning_rate=_RATE, grow_policy="symmetric", min_child_weight=0,
        max_depth=min(max((data.n_rows // _ROWS_FOR_A_LEAF).bit_length(), 1), _DEPTH),
        reg_lambda=_PENALTY * hessian_unit(run.task, data, our_trees=True), max_delta_step=step,
        precision=given.precision, random_state=given.random_state,
    )  # fmt: skip
    start = replace(run.start, trees=Trees.empty()).between(0, 0)
    return replace(run, parameters=parameters, start=start, evaluation_sets=())


def _prepare_probe(
    probe: Run, fitted: FittedFeatures, pool: list[Key], margins: Array
) -> PreparedRun:
    # Words are many, and are no components of keys.
    features = [each for each in fitted.list_features(pool) if not isinstance(each[0], WordFlag)]
    numbering = DerivedNumbering(
        probe.start.columns.count, len(margins), probe.start.features, features, fitted.codes
    )
    training = PreparedSet(fitted.training_matrix(features), probe.data.metadata, lambda: margins)
    constraints = constrain_features(probe.constraints, features)
    return PreparedRun(probe, training, (), constraints, numbering)


def _find_gradients(trainer: SingleTrainer, backend: Backend) -> MeanTerms:
    """The gradients and hessians of all training rows, after the trees so far."""
    derivatives = trainer.derive()
    n_outputs, _, n_held = derivatives.values.shape
    shard = trainer.state.prepared.training.shard
    values = shard.gather(derivatives.values.reshape(-1, n_held), np.float32, backend)
    return scale_terms(values.reshape(n_outputs, 2, -1), to_host(derivatives.maxima), backend)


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
