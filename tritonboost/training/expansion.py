"""From a job with categories, text or embeddings to one whose tables hold only numbers."""

from dataclasses import replace

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.columns import NUMBER
from tritonboost.data.dataset import Dataset
from tritonboost.data.table import Table
from tritonboost.features.catalogue import Catalogue
from tritonboost.features.combinations import CombinationRules
from tritonboost.features.derived import Key, Statistic, columns_of
from tritonboost.features.fitting import FittedFeatures, Meaning, arrange
from tritonboost.features.transform import encode_categories
from tritonboost.grower.combining import Combining
from tritonboost.grower.plan import plan_growth
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees
from tritonboost.parameters import Parameters
from tritonboost.training.boosting import Booster, Job
from tritonboost.training.margins import starting_margins

_SCOUTING_TREES = 24
_SCOUTING_RATE = 0.3
_POOL_KEYS = 32


def expansion_bytes(job: Job) -> int:
    """Roughly."""
    return job.data.n_rows * (100 + 16 * job.data.table.columns.count + 4 * _POOL_KEYS)


def expand_job(job: Job, backend: Backend) -> Job:
    parameters, earlier = job.parameters, job.start.features
    fitted = FittedFeatures(job.data, earlier, parameters, backend)
    meanings: list[Meaning] = [*job.data.table.columns.of_kind(NUMBER), *fitted.basic]
    rules = CombinationRules(fitted.counted, parameters.max_ctr_complexity, True, *job.constraints)
    combines = bool(fitted.counted) and rules.max_complexity > 1
    is_dynamic = combines and parameters.grow_policy == "symmetric"
    if combines and not is_dynamic and len(fitted.counted) > 1:
        pool = _scout(job, fitted, meanings, replace(rules, with_tests=False), backend)
        meanings += [each for key in pool for each in fitted.statistics(key)]

    used = dict.fromkeys(
        (each.source.key for each in earlier.derived if isinstance(each, Statistic)), 0.0
    )
    for key in used:
        fitted.statistics(key)  # where the counts turn out the same, the rows are the same
    expanded = _expand(job, fitted, meanings, rules if is_dynamic else None, backend)
    if expanded.combining is not None:
        expanded.combining.gains.update(used)
    return expanded


def _scout(
    job: Job,
    fitted: FittedFeatures,
    meanings: list[Meaning],
    rules: CombinationRules,
    backend: Backend,
) -> list[Key]:
    """The pool of combinations for trees that cannot try their own: those of a few symmetric trees.

    It does not depend on the number of rounds or on `init_model`, so a resumed fit finds it again.
    """
    given = job.parameters
    parameters = Parameters(
        n_estimators=-(-_SCOUTING_TREES // job.task.n_outputs), learning_rate=_SCOUTING_RATE,
        grow_policy="symmetric", min_child_weight=0, max_delta_step=given.max_delta_step,
        precision=given.precision, random_state=given.random_state,
        ctr_memory_limit=given.ctr_memory_limit,
    )  # fmt: skip
    start = replace(job.start, trees=Trees.empty()).between(0, 0)
    job = replace(job, parameters=parameters, start=start, evaluation_sets=())
    job = _expand(job, fitted, meanings, rules, backend)
    assert job.combining is not None
    job.combining.is_scouting = True
    Booster(job, job.method(backend), backend).boost(parameters.n_estimators)
    gains = job.combining.gains
    return sorted(gains, key=lambda key: -gains[key])[:_POOL_KEYS]


def _expand(
    job: Job,
    fitted: FittedFeatures,
    meanings: list[Meaning],
    rules: CombinationRules | None,
    backend: Backend,
) -> Job:
    """With `rules`, each tree gets a free column for every level below its root."""
    if rules is not None:
        n_levels = plan_growth(job.parameters, job.data.n_rows, 1, False).max_depth - 1
        meanings = [*meanings, *[None] * (n_levels * job.task.n_outputs)]
    meanings = arrange(meanings)

    def expand(data: Dataset) -> Dataset:
        margins = _margins_so_far(data.own, job.start, fitted, backend)
        expanded = fitted.expand(data.own.table, meanings)
        table: Table = expanded
        if job.parameters.tree_method == "exact":
            table = Table(expanded.floats(backend), expanded.columns)
        return data.with_own(table=table, base_margin=margins)

    catalogue = Catalogue(job.data.table.columns.count, job.start.features, meanings, fitted.codes)
    combining = None
    if rules is not None:
        codes = [
            backend.upload(encode_categories(each.own.table, fitted.codes))
            for each in job.evaluation_sets
        ]
        combining = Combining(rules, fitted.counter, catalogue, codes)
    return replace(
        job, data=expand(job.data), evaluation_sets=list(map(expand, job.evaluation_sets)),
        constraints=_expand_constraints(*job.constraints, meanings), catalogue=catalogue,
        combining=combining,
    )  # fmt: skip


def _margins_so_far(
    data: Dataset, start: Ensemble, fitted: FittedFeatures, backend: Backend
) -> np.ndarray | None:
    if not start.n_rounds:
        return data.base_margin
    return to_host(
        starting_margins(data, start, backend, fitted.inputs(data.table, start.transformer))
    )


def _expand_constraints(
    monotone: np.ndarray, groups: np.ndarray | None, meanings: list[Meaning]
) -> tuple[np.ndarray, np.ndarray | None]:
    """A derived column is in the groups that hold all the columns that it reads."""
    directions = np.array(
        [monotone[each] if isinstance(each, int) else 0 for each in meanings], np.int32
    )
    if groups is None:
        return directions, None
    members = [
        groups[:, [] if each is None else list(columns_of(each))].all(axis=1) for each in meanings
    ]
    return directions, np.column_stack(members).astype(np.uint8)
