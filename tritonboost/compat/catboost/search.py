"""CatBoost's `grid_search` and `randomized_search`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler, train_test_split

from tritonboost.compat.catboost.folds import Fold, fit_folds, make_folds, summarise
from tritonboost.compat.catboost.parameters import PLAIN_RATE, read_params
from tritonboost.compat.catboost.plan import Plan
from tritonboost.compat.catboost.pool import as_pool
from tritonboost.compat.catboost.reporting import warn_of_plot, writer_to

# Candidates that agree in these can share a Dataset.
_OF_DATASET = (
    "border_count", "loss_function", "eval_metric", "custom_metric", "class_weights",
    "auto_class_weights", "scale_pos_weight", "target_border", "cat_features", "text_features",
    "embedding_features", "task_type", "devices",
)  # fmt: skip


class Searching:
    """The methods of `CatBoost` that choose its parameters."""

    _params: dict[str, Any]
    _plan: Callable[..., Plan]
    fit: Callable[..., Any]

    def grid_search(
        self, param_grid: Any, X: Any, y: Any = None, cv: Any = 3, **options: Any
    ) -> dict[str, Any]:
        """Try every combination of the values in a dictionary of lists, or in several."""
        return self._search(ParameterGrid(param_grid), X, y, cv, **options)

    def randomized_search(
        self, param_distributions: Any, X: Any, y: Any = None, cv: Any = 3, n_iter: int = 10,
        partition_random_seed: int = 0, **options: Any,
    ) -> dict[str, Any]:  # fmt: skip
        """Try `n_iter` draws from a dictionary of lists or of SciPy's distributions."""
        drawn = ParameterSampler(param_distributions, n_iter, random_state=partition_random_seed)
        return self._search(drawn, X, y, cv, partition_random_seed=partition_random_seed, **options)

    def _search(
        self, candidates: Iterable[Mapping[str, Any]], X: Any, y: Any, cv: Any, *,
        partition_random_seed: int = 0, calc_cv_statistics: bool = True,
        search_by_train_test_split: bool = True, refit: bool = True, shuffle: bool = True,
        stratified: bool | None = None, train_size: float = 0.8, verbose: bool | int = True,
        plot: bool = False, plot_file: Any = None, log_cout: Any = None, log_cerr: Any = None,
    ) -> dict[str, Any]:  # fmt: skip
        """The candidate with the best score at any iteration, and its `cv_results`."""
        warn_of_plot(plot, plot_file)
        candidates, own = list(candidates), read_params(self._params)
        settings = [own | read_params(each) | {"use_best_model": False} for each in candidates]
        plans = [
            self._plan({"learning_rate": PLAIN_RATE} | each, as_pool(X, y), []) for each in settings
        ]
        seed = partition_random_seed
        folds = make_folds(plans[0], cv, shuffle=shuffle, seed=seed, stratified=stratified)
        trials = folds
        if search_by_train_test_split and isinstance(cv, int):
            trials = [_hold_out(plans[0], train_size, seed if shuffle else None, stratified)]
        tables, metric = _score(plans, trials), plans[0].metrics[0]
        choose = max if metric.formula.maximize else min
        scores = [choose(each[f"test-{metric.name}-mean"]) for each in tables]
        for index in range(0, len(scores), verbose) if verbose else ():
            writer_to(log_cout)(
                f"{index}:\t{metric.name}: {scores[index]:.7f}\t{candidates[index]}"
            )
        best = scores.index(choose(scores))
        result: dict[str, Any] = {"params": dict(candidates[best])}
        if calc_cv_statistics or trials is folds:
            result["cv_results"] = (
                tables[best] if trials is folds else _score([plans[best]], folds)[0]
            )
        if refit:
            self._params = own | read_params(candidates[best])
            self.fit(X, y, silent=True)
        return result


def _hold_out(plan: Plan, train_size: float, seed: int | None, stratified: bool | None) -> Fold:
    """One fold, in which a group's rows stay together. Without a `seed` it tests on the last."""
    pool = plan.pool
    units = np.arange(pool.num_row()) if pool.group_id is None else pool.group_id
    by_class = stratified is not False and plan.loss.kind == "classes" and pool.group_id is None
    chosen, _ = train_test_split(
        units[np.sort(np.unique(units, return_index=True)[1])], train_size=train_size,
        shuffle=seed is not None, random_state=seed,
        stratify=pool.label if by_class and seed is not None else None,
    )  # fmt: skip
    trains = np.isin(units, chosen)
    return np.flatnonzero(trains), np.flatnonzero(~trains)


def _score(plans: list[Plan], folds: list[Fold]) -> list[dict[str, list[Any]]]:
    """Each plan's table of scores."""
    alike = defaultdict(list)
    tables: dict[Plan, dict[str, list[Any]]] = {}
    for plan in plans:
        alike[repr([plan.params.get(name) for name in _OF_DATASET])].append(plan)
    for own in alike.values():
        tables |= {
            plan: summarise(plan, each)
            for plan, each in zip(own, fit_folds(own, folds), strict=True)
        }
    return [tables[plan] for plan in plans]
