"""`fit_many`: several estimators, trained together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeVar

from tritonboost.backends.threads import training_threads
from tritonboost.base_estimator import _Estimator
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.dataset import Dataset, GivenSet, given_set
from tritonboost.defaults import Precedent
from tritonboost.eval_sets import list_pairs
from tritonboost.fitting import PlannedFit
from tritonboost.pilot import run_pilots
from tritonboost.training.loop import train
from tritonboost.training.monitoring import Result, check_monitoring
from tritonboost.training.progress import count_fits, open_bar

Estimator = TypeVar("Estimator", bound=_Estimator)


def fit_many(
    estimators: Iterable[Estimator],
    datasets: Dataset | Sequence[Dataset],
    eval_sets: Dataset | Sequence[Any] | None = None,
    *,
    verbose: bool | None = None,
) -> list[Estimator]:
    """Fit several estimators at once, and return them. Each gets the model that `fit` would give.

    On a GPU the fits share their launches, which is many times faster on small tables. All are
    checked before any starts, and after an error or Ctrl-C no estimator has changed.

    datasets: one `Dataset` for all, or a list with one for each estimator, such as its `subset`s.
    eval_sets: one `Dataset` for all, or a list with each estimator's `eval_set` or None.
    verbose: whether to show a progress bar. By default, in terminals and notebooks.
    """
    estimators = list(estimators)
    if len(set(map(id, estimators))) < len(estimators):
        raise ValueError("estimators holds the same object twice. Use sklearn.base.clone.")
    datasets = _for_each(datasets, len(estimators), "datasets")
    eval_sets = _for_each(eval_sets, len(estimators), "eval_sets")
    fits = []
    for place, given in enumerate(zip(estimators, datasets, eval_sets, strict=True)):
        try:
            fits.append(plan_on_dataset(*given))
        except (TypeError, ValueError) as error:
            error.add_note(f"In fit_many, for estimators[{place}].")
            raise
    bar = open_bar(len(fits), "fit", verbose)
    with nullcontext() if bar is None else bar:
        train_planned(estimators, fits, bar)
    return estimators


def plan_on_dataset(
    estimator: _Estimator,
    data: Dataset,
    eval_set: Any,
    precedent: Precedent | None = None,
    init_model: Any = None,
) -> PlannedFit:
    """Check an estimator's fit to a Dataset, without changing the estimator."""
    check_estimator(estimator)
    if not isinstance(data, Dataset):
        raise TypeError(f"datasets must be tritonboost Datasets, not {type(data).__name__}.")

    def list_sets() -> list[GivenSet]:
        queries = RawQueries() if estimator._ranks else None
        pairs = (data, None), *list_pairs(eval_set)
        return [given_set(RawSet(X, y, queries=queries)) for X, y in pairs]

    fit = estimator._plan(data, list_sets, init_model, precedent=precedent)
    check_monitoring(fit.run, fit.wishes, fit.backend)
    return fit._replace(wishes=replace(fit.wishes, verbose=fit.wishes.verbose or 0))


def train_planned(estimators: Sequence[_Estimator], fits: Sequence[PlannedFit], bar: Any) -> None:
    """Train the fits, and give the estimators their models. `bar` counts fits, or is None."""
    alike = defaultdict[Any, list[int]](list)
    for place, (estimator, fit) in enumerate(zip(estimators, fits, strict=True)):
        backend = fit.backend
        alike[backend.name, backend.ops, backend.collectives, estimator.n_jobs].append(place)
    fits = list(fits)
    for (*_, n_jobs), places in alike.items():
        with training_threads(n_jobs):
            for place, fit in zip(places, run_pilots([fits[each] for each in places]), strict=True):
                fits[place] = fit
    advance = count_fits(bar, len(fits), sum(each.run.parameters.n_estimators for each in fits))
    results: dict[int, Result] = {}
    for (*_, n_jobs), places in alike.items():
        runs, wishes, backends, *_ = zip(*(fits[each] for each in places), strict=True)
        with training_threads(n_jobs):
            found = train(runs, wishes, backends[0], advance)
        results.update(zip(places, found, strict=True))
    for place, estimator in enumerate(estimators):
        estimator._conclude(fits[place], results[place])


def check_estimator(estimator: Any) -> None:
    """Raise unless this is one of our estimators, and makes a single fit."""
    if not isinstance(estimator, _Estimator):
        raise TypeError(
            f"Only TritonBoost's estimators can be fitted together, not {type(estimator).__name__}."
            " In a Pipeline, make SearchCV the last step."
        )
    if estimator._check_preset() == "best":
        raise ValueError("preset='best' makes its own many fits. Call its fit.")


def _for_each(given: Any, count: int, name: str) -> list[Any]:
    if not isinstance(given, list | tuple):
        return [given] * count
    if len(given) != count:
        raise ValueError(f"{name} has {len(given)} entries, but there are {count} estimators.")
    return list(given)
