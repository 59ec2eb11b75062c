"""`cv`: cross-validation, with the folds side by side on views of one Dataset."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.conventions import keywords_by_position
from tritonboost.compat.xgboost.dmatrix import DMatrix
from tritonboost.compat.xgboost.fits import Fit, Function
from tritonboost.compat.xgboost.parameters import read_params
from tritonboost.compat.xgboost.watching import Watcher, list_callbacks
from tritonboost.parameters import check, integers
from tritonboost.selection.many import plan_on_dataset, train_planned


class Fold(NamedTuple):
    """One fold's rows and model."""

    dtrain: DMatrix
    dtest: DMatrix
    bst: Booster


class Folds:
    """What the callbacks of `cv` get as their model. All folds have the same attributes."""

    def __init__(self, cvfolds: list[Fold]) -> None:
        self.cvfolds = cvfolds

    def set_attr(self, **attributes: Any) -> None:
        """Set attributes of every fold's Booster."""
        for each in self.cvfolds:
            each.bst.set_attr(**attributes)

    def set_param(self, params: Any, value: Any = None) -> None:
        """Set parameters of every fold's Booster, before the fit."""
        for each in self.cvfolds:
            each.bst.set_param(params, value)

    def attr(self, key: str) -> str | None:
        """One attribute, or None."""
        return self.cvfolds[0].bst.attr(key)

    def num_boosted_rounds(self) -> int:
        """The rounds of each fold."""
        return self.cvfolds[0].bst.num_boosted_rounds()

    @property
    def best_iteration(self) -> int:
        """After early stopping, the round with the best mean score."""
        return self.cvfolds[0].bst.best_iteration

    @property
    def best_score(self) -> float:
        """After early stopping, the best mean score."""
        return self.cvfolds[0].bst.best_score


@keywords_by_position
def cv(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    *,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    obj: Function | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Callable[..., tuple[DMatrix, DMatrix, Any]] | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[Any] | None = None,
    shuffle: bool = True,
    custom_metric: Function | None = None,
) -> Any:
    """The folds' scores by round, as columns such as test-rmse-mean and test-rmse-std.

    Early stopping watches the mean, and the table then ends at the best round.

    folds: a scikit-learn splitter, or pairs of training and test rows. By default they are drawn
        as XGBoost draws them from `seed`, and keep queries whole.
    fpreproc: `(dtrain, dtest, params) -> (dtrain, dtest, params)`, for each fold. Each then has
        a copy of its rows, and bins of its own.
    """
    if not isinstance(dtrain, DMatrix):
        raise TypeError(f"dtrain must be a DMatrix, not {type(dtrain)}.")
    cvfolds = []
    for rows in _split(dtrain, folds, nfold, stratified, shuffle, seed):
        parts, own = [dtrain._take(each, shares_bins=not fpreproc) for each in rows], params
        if fpreproc:
            *parts, own = fpreproc(*parts, copy(params))
        booster = Booster(read_params(own) | ({"eval_metric": metrics} if metrics else {}))
        cvfolds.append(Fold(parts[0], parts[1], booster))

    listed = list_callbacks(callbacks, verbose_eval, early_stopping_rounds, maximize, show_stdv)
    watcher = Watcher(Folds(cvfolds), listed, num_boost_round, _summarise)
    fits = [
        Fit(booster, training, [(training, "train"), (test, "test")], obj, custom_metric)
        for training, test, booster in cvfolds
    ]
    watcher.plan(fits)
    watcher.attach(fits)
    _fit_in_step(fits)
    for each in fits:
        each.finish(watcher.n_done)
    best = watcher.model.attr("best_iteration") if watcher.has_stopped else None
    watcher.conclude(fits)

    kept = slice(None if best is None else int(best) + 1)
    table = {
        f"{name}-{metric}-{statistic}": [each[place] for each in watcher.log[name][metric][kept]]
        for name, metric in watcher.scored
        for place, statistic in enumerate(["mean", "std"])
    }
    if not (as_pandas and find_spec("pandas")):
        return table
    import pandas as pd

    return pd.DataFrame(table)


def _fit_in_step(fits: Sequence[Fit]) -> None:
    """`fit_many`, but folds that cannot share launches also advance together, to stop together."""
    planned = [
        plan_on_dataset(each.estimator, each.data, each.eval_set, init_model=each.init_model)
        for each in fits
    ]
    planned = [each._replace(wishes=replace(each.wishes, in_step=True)) for each in planned]
    train_planned([each.estimator for each in fits], planned, bar=None)


def _summarise(scores: list[float]) -> tuple[float, float]:
    return float(np.mean(scores)), float(np.std(scores))


def _split(
    data: DMatrix, folds: Any, nfold: int, stratified: bool, shuffle: bool, seed: int
) -> list[list[np.ndarray]]:
    """The training rows and the test rows of each fold, in rising order."""
    if folds is None and stratified:
        from sklearn.model_selection import StratifiedKFold  # slow to import

        folds = StratifiedKFold(nfold, shuffle=True, random_state=seed)
    if folds is not None:
        labels = data._info.get("label", data.get_float_info("label_lower_bound"))
        pairs = folds.split(labels, labels) if hasattr(folds, "split") else folds
        return [[np.sort(rows) for rows in pair] for pair in pairs]

    units = data._number_queries() if "group" in data._info else np.arange(data.num_row())
    n_units = int(units.max()) + 1
    order = np.random.RandomState(seed).permutation(n_units) if shuffle else np.arange(n_units)
    parts = np.array_split(order, check("nfold", nfold, integers(2, n_units)))
    are_tested = (np.isin(units, each) for each in parts)
    return [[np.flatnonzero(~each), np.flatnonzero(each)] for each in are_tested]
