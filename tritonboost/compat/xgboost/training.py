"""`train`, XGBoost's plain way to fit a model."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from tritonboost import callback as ours
from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.callback import LearningRateScheduler, Log
from tritonboost.compat.xgboost.conventions import keywords_by_position
from tritonboost.compat.xgboost.dmatrix import DMatrix
from tritonboost.compat.xgboost.fits import Fit, Function
from tritonboost.compat.xgboost.objectives import is_maximized
from tritonboost.compat.xgboost.watching import Watcher, list_callbacks


@keywords_by_position
def train(
    params: Any,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    *,
    evals: Sequence[tuple[DMatrix, str]] | None = None,
    obj: Function | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: Log | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Any = None,
    callbacks: Sequence[Any] | None = None,
    custom_metric: Function | None = None,
) -> Booster:
    """Train a new Booster. After early stopping it has all rounds, and notes the best.

    params: a dictionary, or a list of pairs, of XGBoost's parameters.
    evals: sets to score after each round, with their names. `evals_result` receives the scores.
    obj: `(margins, dtrain) -> (gradient, hessian)`.
    custom_metric: `(predictions, data) -> (name, score)`, or a list of those. Beside `obj` it gets
        margins.
    xgb_model: a Booster, its file or its bytes, whose rounds come first.
    """
    evals = list(evals or ())
    prints = verbose_eval if evals else False
    listed = list_callbacks(callbacks, prints, early_stopping_rounds, maximize)
    watcher = Watcher(Booster(params, model_file=xgb_model), listed, num_boost_round, itemgetter(0))
    fit = Fit(watcher.model, dtrain, evals, obj, custom_metric)
    watcher.plan([fit])

    # Where nothing needs each round as it ends, the device runs ahead, and the log is read later.
    is_live = bool(prints or custom_metric)
    is_live |= any(type(each) is not LearningRateScheduler for each in callbacks or ())
    if early_stopping_rounds and not is_live:
        # Our own rule then stops at the same round, unless it counts other rounds than the log.
        is_live = not (evals and fit.metrics and fit.forest_size == 1 and xgb_model is None)
        if not is_live:
            rising = is_maximized(fit.metrics[-1]) if maximize is None else maximize
            rule = ours.EarlyStopping(early_stopping_rounds, maximize=rising)
            fit.estimator.set_params(callbacks=[rule])
    if is_live:
        watcher.attach([fit])

    n_earlier = fit.booster.num_boosted_rounds()
    fit.estimator.fit(fit.data, eval_set=fit.eval_set, init_model=fit.init_model)
    fit.finish()
    for epoch in () if is_live else range(fit.booster.num_boosted_rounds() - n_earlier):
        watcher.end_round([fit.read_scores(fit.estimator.evals_result_, epoch)])
    if evals_result is not None:
        evals_result.update(watcher.log)
    return watcher.conclude([fit])
