"""Folds of a `Pool`, fitted side by side on views of one `Dataset`, and their scores."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from tritonboost.compat.catboost.plan import Outcome, Plan
from tritonboost.compat.catboost.pool import Pool
from tritonboost.parameters import check, integers
from tritonboost.selection.many import fit_many

Fold = tuple[np.ndarray, np.ndarray]  # the rows to train on, and those to test on
FOLD_TYPES = "Classical", "Inverted", "TimeSeries"


def make_folds(
    plan: Plan, given: Any, *, kind: str = "Classical", shuffle: bool, seed: int,
    stratified: bool | None,
) -> list[Fold]:  # fmt: skip
    """`given` is their number, a splitter of scikit-learn's, or the folds themselves.

    A group's rows stay together. Unset, `stratified` is true for classes.
    """
    pool = plan.pool
    if hasattr(given, "split"):
        groups = {} if pool.group_id is None else {"groups": pool.group_id}
        given = given.split(np.zeros(pool.num_row()), pool.label, **groups)
    if not isinstance(given, int | np.integer):
        return [(np.asarray(rows), np.asarray(others)) for rows, others in given]
    count, is_in_time = check("fold_count", given, integers(2)), kind == "TimeSeries"
    if stratified is None:
        stratified = plan.loss.kind == "classes" and pool.group_id is None and not is_in_time
    if stratified and (is_in_time or pool.group_id is not None):
        raise ValueError("stratified cannot serve groups or type='TimeSeries'.")
    shuffle = shuffle and not is_in_time
    parts = list(_divide(pool, count + is_in_time, seed if shuffle else None, stratified))
    if is_in_time:
        return [(np.concatenate(parts[:index]), parts[index]) for index in range(1, len(parts))]
    folds = [(np.setdiff1d(np.arange(pool.num_row()), part), part) for part in parts]
    return [(part, rest) for rest, part in folds] if kind == "Inverted" else folds


def _divide(pool: Pool, count: int, seed: int | None, stratified: bool) -> Iterator[np.ndarray]:
    """The rows of each of `count` parts. Without a `seed` they are not shuffled."""
    units = np.arange(pool.num_row())
    if pool.group_id is not None:
        _, first, group = np.unique(pool.group_id, return_index=True, return_inverse=True)
        units = np.argsort(np.argsort(first))[group]
    labels = pool.label
    if stratified and labels.dtype.kind == "f" and len(np.unique(labels)) > len(labels) / count:
        labels = np.argsort(np.argsort(labels)) * (len(labels) // count) // len(labels)
    kind = StratifiedKFold if stratified else KFold
    splitter = kind(count, shuffle=seed is not None, random_state=seed)
    for _, chosen in splitter.split(np.zeros(units.max() + 1), labels if stratified else None):
        yield np.flatnonzero(np.isin(units, chosen))


def fit_folds(
    plans: Sequence[Plan], folds: Sequence[Fold], verbose: bool | None = False
) -> list[list[Outcome]]:
    """Each plan's fit on each fold. The plans must make the same `Dataset` of their pool.

    `verbose` is whether to show a progress bar, or with None that the terminal decides.
    """
    data = plans[0].dataset(plans[0].pool)
    views = [[data.subset(rows) for rows in fold] for fold in folds] * len(plans)
    estimators = [plan.estimator([], True, False) for plan in plans for _ in folds]
    fitted = iter(fit_many(estimators, [own[0] for own in views], views, verbose=verbose))
    return [[plan.conclude(next(fitted)) for _ in folds] for plan in plans]


def summarise(plan: Plan, outcomes: Sequence[Outcome]) -> dict[str, list[Any]]:
    """The columns of `cv`'s result. A fold that has stopped early goes on with its last scores."""
    period, n_rounds = plan.params["metric_period"], max(each.model.n_rounds for each in outcomes)
    iterations = sorted({*range(0, n_rounds, period), n_rounds - 1})
    table: dict[str, list[Any]] = {"iterations": iterations}
    for metric in plan.metrics:
        for title, name in ("test", "validation"), ("train", "learn"):
            curves = [each.scores[name].get(metric.name, []) for each in outcomes]
            if not curves[0]:
                continue
            is_whole = name == "validation" and metric is plan.metrics[0] and plan.patience
            places = iterations if is_whole else range(len(iterations))
            scores = np.array([np.take(each, places, mode="clip") for each in curves])
            spread = scores.std(axis=0, ddof=min(len(outcomes) - 1, 1))
            table[f"{title}-{metric.name}-mean"] = scores.mean(axis=0).tolist()
            table[f"{title}-{metric.name}-std"] = spread.tolist()
    return table
