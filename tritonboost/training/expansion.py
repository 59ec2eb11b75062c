"""From a job with categories, text or embeddings to one whose tables hold only numbers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.binning import bin_table
from tritonboost.data.dataset import Dataset
from tritonboost.data.table import Table
from tritonboost.features.catalogue import Catalogue
from tritonboost.features.counting import key_bytes
from tritonboost.features.derived import Key, WordFlag, columns_of
from tritonboost.features.fitting import Feature, FittedFeatures
from tritonboost.model.ensemble import Ensemble
from tritonboost.training.boosting import Job
from tritonboost.training.margins import starting_margins
from tritonboost.training.scouting import find_combinations
from tritonboost_kernels.records import N_BINS, Bins

_TYPICAL_POOL = 32


def expansion_bytes(job: Job) -> int:
    """Roughly."""
    n_rows, n_outputs = job.data.n_rows, job.task.n_outputs
    n_keys = job.data.table.columns.count + _TYPICAL_POOL
    return key_bytes(n_rows, n_outputs) + 3 * n_rows * n_keys * (1 + 2 * n_outputs)


def expand_job(job: Job, backend: Backend) -> Job:
    """Fit the derived features, choose the combinations, and compute them all for every set."""
    fitted = FittedFeatures(job.data, job.task, job.start.features, job.parameters, backend)
    job = replace(job, evaluation_sets=list(map(fitted.match, job.evaluation_sets)))
    pool = []
    if fitted.counted and job.parameters.max_ctr_complexity > 1:
        pool = _search(job, fitted, backend)
    features = fitted.list_features(pool)
    if job.parameters.tree_method == "exact":  # its sorted table serves all outputs
        features = [(each,) for feature in features for each in feature]
    return _expand(job, fitted, features, backend)


def _search(job: Job, fitted: FittedFeatures, backend: Backend) -> list[Key]:
    numbers = job.data.with_own(table=fitted.training_numbers)
    binned = bin_table(numbers, N_BINS, job.parameters.random_state, backend)

    def expand(scout: Job, pool: list[Key]) -> Job:
        # Words are many, and are no parts of keys.
        features = [
            each for each in fitted.list_features(pool) if not isinstance(each[0], WordFlag)
        ]
        return _expand(scout, fitted, features, backend, binned)

    return find_combinations(job, fitted, expand, backend)


def _expand(
    job: Job,
    fitted: FittedFeatures,
    features: Sequence[Feature],
    backend: Backend,
    binned: tuple[Bins, np.ndarray] | None = None,
) -> Job:
    """`binned` is for `ExpandedTable`, if the job has no evaluation sets."""

    def expand(data: Dataset) -> Dataset:
        margins = _margins_so_far(data.own, job.start, fitted, backend)
        expanded = replace(fitted.expand(data.own.table, features), binned=binned)
        table: Table = expanded
        if job.parameters.tree_method == "exact":
            table = Table(expanded.floats(backend), expanded.columns)
        return data.with_own(table=table, base_margin=margins)

    catalogue = Catalogue(
        job.data.table.columns.count, job.task.n_outputs, job.start.features, features, fitted.codes
    )
    return replace(
        job, data=expand(job.data), evaluation_sets=list(map(expand, job.evaluation_sets)),
        constraints=_expand_constraints(*job.constraints, features), catalogue=catalogue,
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
    monotone: np.ndarray, groups: np.ndarray | None, features: Sequence[Feature]
) -> tuple[np.ndarray, np.ndarray | None]:
    """A derived column is in the groups that hold all the columns that it reads."""
    firsts = [feature[0] for feature in features]
    directions = [monotone[each] if isinstance(each, int) else 0 for each in firsts]
    if groups is not None:
        members = [groups[:, list(columns_of(each))].all(axis=1) for each in firsts]
        groups = np.column_stack(members).astype(np.uint8)
    return np.array(directions, np.int32), groups
