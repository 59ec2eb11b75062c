"""The search for combinations, which ends before the first of a model's trees grows.

A few symmetric trees learn what they can from the features so far. Candidates are scored against
the gradients that those trees leave, the winners become features, and more trees follow. The trees
are thrown away. Nothing here depends on the number of rounds or on `init_model`, so a resumed fit
finds the same combinations again.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.features.combinations import CombinationRules, choose_winners, propose, score_keys
from tritonboost.features.counting import key_bytes
from tritonboost.features.derived import Key
from tritonboost.features.fitting import FittedFeatures
from tritonboost.features.targets import scale_terms
from tritonboost.model.trees import Trees
from tritonboost.objectives.penalties import hessian_unit
from tritonboost.parameters import Parameters
from tritonboost.training.boosting import Booster, Job
from tritonboost.workers.rows import gather_rows
from tritonboost_kernels.categorical.records import Terms, Timeline

# The rounds of trees before the first step of the search, the keys that it extends, and the most
# that it keeps. Each later step gets a third of the rounds, and half of the others.
_ROUNDS, _BASES, _WINNERS = 30, 32, 16
_LEAST_STEPS = 3
# A small table gets fewer and shallower trees. Learned by heart, it would leave no gradients.
_ROWS_FOR_A_ROUND, _ROWS_FOR_A_LEAF = 64, 32
_DEPTH, _RATE, _PENALTY = 6, 0.5, 3.0
_MOST_SCORED_ROWS = 1 << 20


def find_combinations(
    job: Job, fitted: FittedFeatures, expand: Callable[[Job, list[Key]], Job], backend: Backend
) -> list[Key]:
    """`expand` gives a job the features of the single columns, and those of some combinations."""
    rules = CombinationRules(fitted.counted, job.parameters.max_ctr_complexity, *job.constraints)
    _check_memory_limit(job)
    job, pool = _scouting_job(job), list[Key]()
    n_rounds = min(max(job.data.n_rows // _ROWS_FOR_A_ROUND, 3), _ROUNDS)
    for step in range(max(rules.max_complexity - 1, _LEAST_STEPS)):
        share = 2 if step else 1
        scout = expand(job, pool)
        booster = Booster(scout, scout.method(backend), backend)
        booster.boost(-(-n_rounds // 3) if step else n_rounds)
        grown = booster.history.ensemble(booster.history.n_rounds)
        features = [*range(grown.columns.count), *grown.features.derived]
        known = [*fitted.single_keys, *pool]
        if not (candidates := propose(grown.trees, features, known, _BASES // share, rules)):
            break

        margins, derivatives = booster.derive()
        del booster, scout  # before the packs take their memory
        job = replace(job, data=job.data.with_own(base_margin=margins))
        values = derivatives.values.reshape(-1, margins.shape[1])
        values = gather_rows(values, np.float32, job.data, backend).reshape(len(margins), 2, -1)
        gradients = scale_terms(values, to_host(derivatives.maxima), backend)
        del derivatives
        score = partial(_score, job, fitted, gradients, backend)
        if not (winners := choose_winners(candidates, _WINNERS // share, score)):
            break
        pool += winners
    return pool


def _score(
    job: Job, fitted: FittedFeatures, gradients: Terms, backend: Backend, keys: list[Key]
) -> list[float]:
    n_times = None if fitted.units.lists_outcomes else _MOST_SCORED_ROWS  # its counts are of all
    timeline = Timeline(*(each[:n_times] for each in fitted.placed_timeline))
    measured = gradients
    if job.data.classes is None:  # each target in units of its own largest gradient
        measured = gradients._replace(scales=backend.upload(np.ones(gradients.scales.shape)))
    score = partial(score_keys, gradients=measured, units=fitted.units, backend=backend)
    return fitted.counter.map_packs(score, keys, timeline, gradients)


def _scouting_job(job: Job) -> Job:
    given, step = job.parameters, job.parameters.max_delta_step
    if job.task.objective.link == "exponent":
        # At this rate, Newton's steps on a logarithm would overshoot.
        step = min(float(np.max(step)) or 1, 1)
    parameters = Parameters(
        n_estimators=_ROUNDS, learning_rate=_RATE, grow_policy="symmetric", min_child_weight=0,
        max_depth=min(max((job.data.n_rows // _ROWS_FOR_A_LEAF).bit_length(), 1), _DEPTH),
        reg_lambda=_PENALTY * hessian_unit(job.task, job.data), random_state=given.random_state,
        max_delta_step=step, precision="high" if job.needs_high_precision else "fast",
    )  # fmt: skip
    start = replace(job.start, trees=Trees.empty()).between(0, 0)
    return replace(job, parameters=parameters, start=start, evaluation_sets=())


def _check_memory_limit(job: Job) -> None:
    limit, needed = job.parameters.ctr_memory_limit, key_bytes(job.data.n_rows, job.task.n_outputs)
    if limit is not None and limit < needed:
        raise ValueError(
            f"ctr_memory_limit is {limit:,} bytes, but one combination needs {needed:,}. Raise it, "
            "or set max_ctr_complexity=1."
        )
