"""CatBoost's `cv`."""

from collections.abc import Mapping
from typing import Any

from tritonboost.compat.catboost.errors import refuse_if_set
from tritonboost.compat.catboost.estimators import CatBoost
from tritonboost.compat.catboost.folds import FOLD_TYPES, fit_folds, make_folds, summarise
from tritonboost.compat.catboost.parameters import PLAIN_RATE, read_params
from tritonboost.compat.catboost.plan import Plan
from tritonboost.compat.catboost.pool import Pool, as_pool
from tritonboost.compat.catboost.reporting import override, read_period, warn_of_plot, writer_to
from tritonboost.parameters import check


def cv(
    pool: Pool | None = None, params: Mapping[str, Any] | None = None, dtrain: Pool | None = None,
    iterations: int | None = None, num_boost_round: int | None = None,
    fold_count: int | None = None, nfold: int | None = None, inverted: bool = False,
    partition_random_seed: int = 0, seed: int | None = None, shuffle: bool = True,
    logging_level: str | None = None, stratified: bool | None = None, as_pandas: bool = True,
    metric_period: int | None = None, verbose: bool | int | None = None,
    verbose_eval: bool | int | None = None, plot: bool = False, plot_file: Any = None,
    early_stopping_rounds: int | None = None, *, folds: Any = None, type: str = "Classical",
    return_models: bool = False, metric_update_interval: float = 0.5, log_cout: Any = None,
    log_cerr: Any = None, **others: Any,
) -> Any:  # fmt: skip
    """Cross-validate: a row for each iteration, with each metric's mean and deviation over folds.

    fold_count: by default 3. `folds` may give a splitter, or the rows of each fold, in its place.
    type: "Classical"; "Inverted", which trains on one fold and tests on the rest; or "TimeSeries".
    early_stopping_rounds: stops each fold by its own score.
    Returns a pandas frame, or without `as_pandas` a dictionary; with `return_models`, that and a
    list of each fold's `CatBoost`.
    """
    refuse_if_set(**others)
    warn_of_plot(plot, plot_file)
    if not isinstance(given := dtrain if pool is None else pool, Pool):
        raise ValueError("cv needs a Pool.")
    read = override(
        read_params(params or {}), iterations=iterations, num_boost_round=num_boost_round,
        logging_level=logging_level, metric_period=metric_period, verbose=verbose,
        verbose_eval=verbose_eval, early_stopping_rounds=early_stopping_rounds,
    )  # fmt: skip
    if "loss_function" not in read:
        raise ValueError("cv needs a loss_function in its params.")
    read = {"learning_rate": PLAIN_RATE, **read, "use_best_model": False}
    plan = Plan(read, as_pool(given), [], classify=False)
    chosen = make_folds(
        plan, next(each for each in (folds, fold_count, nfold, 3) if each is not None),
        kind="Inverted" if inverted else check("type", type, FOLD_TYPES), shuffle=shuffle,
        seed=partition_random_seed if seed is None else seed, stratified=stratified,
    )  # fmt: skip
    [outcomes] = fit_folds([plan], chosen, False if read_period(read) == 0 else None)
    table: Any = summarise(plan, outcomes)
    if read_period(read):
        write, name = writer_to(log_cout), plan.metrics[0].name
        for index, each in enumerate(outcomes):
            score = each.best_scores["validation"][name]
            write(f"Fold {index}: best {name} {score:.7f} at iteration {each.best_iteration}")
    if as_pandas:
        import pandas as pd

        table = pd.DataFrame(table)
    if not return_models:
        return table
    models = [CatBoost(params) for _ in outcomes]
    for model, outcome in zip(models, outcomes, strict=True):
        model._outcome = outcome
    return table, models
