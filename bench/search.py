"""Time a cross-validated search, beside XGBoost's fits and ours one after another.

Every side starts from the table on the host, and scores each fit on its fold's test rows. The two
sides that fit one model after another are timed on a random sample of the candidates.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import loguniform, uniform
from sklearn.base import clone
from sklearn.model_selection import KFold, ParameterSampler

import tritonboost as tb
from bench.contenders import Problem, make_estimator
from bench.results import write_results
from bench.speed import load_problem
from bench.tables import read_problem
from tritonboost.data.raw import take_rows

N_FOLDS, ROUNDS = 5, 300
SPACE = {
    "learning_rate": loguniform(0.02, 0.3),
    "max_depth": [3, 4, 5, 6, 7, 8],
    "reg_lambda": loguniform(0.1, 30),
    "min_child_weight": loguniform(1, 30),
    "subsample": uniform(0.6, 0.4),
    "colsample_bytree": uniform(0.6, 0.4),
}
_OBJECTIVES = {"regression": "reg:squarederror", "binary": "binary:logistic"}
Candidate = dict[str, Any]
Splits = list[tuple[np.ndarray, np.ndarray]]


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()  # each ends with results on the host
    return time.perf_counter() - start


def _search(estimator: Any, problem: Problem, candidates: list[Candidate], splits: Splits) -> None:
    grid = [{name: [value] for name, value in each.items()} for each in candidates]
    tb.SearchCV(estimator, grid, cv=splits, refit=False, verbose=False).fit(problem.X, problem.y)


def _prepare_ours(estimator: Any, problem: Problem, splits: Splits) -> Callable[[Candidate], None]:
    data = tb.Dataset(problem.X, problem.y, device=estimator.device)
    views = [(data.subset(train), data.subset(test)) for train, test in splits]

    def cross_validate(candidate: Candidate) -> None:
        for train, test in views:
            clone(estimator).set_params(**candidate).fit(train).score(test)

    return cross_validate


def _prepare_xgboost(
    estimator: Any, problem: Problem, splits: Splits
) -> Callable[[Candidate], None]:
    import xgboost

    settings = {"device": estimator.device, "objective": _OBJECTIVES[problem.task]}
    is_binary, folds = problem.task == "binary", []
    y = np.unique(problem.y, return_inverse=True)[1] if is_binary else problem.y
    for train, test in splits:
        rows = take_rows(problem.X, train), take_rows(problem.X, test)
        matrix = xgboost.QuantileDMatrix(rows[0], y[train], enable_categorical=True)
        folds.append((matrix, xgboost.DMatrix(rows[1], y[test], enable_categorical=True)))

    def cross_validate(candidate: Candidate) -> None:
        for train, test in folds:
            xgboost.train(settings | candidate, train, estimator.n_estimators).eval(test)

    return cross_validate


def _time_in_turn(prepare: Callable[[], Any], sample: list[Candidate], n_candidates: int) -> float:
    """Seconds to prepare the folds, plus those of the sample's fits, scaled to all candidates."""
    start = time.perf_counter()
    cross_validate = prepare()
    prepared = time.perf_counter() - start
    seconds = [_seconds(partial(cross_validate, each)) for each in sample]
    return prepared + n_candidates * sum(seconds) / len(seconds)


def measure(
    problem: Problem, n_candidates: int, rounds: int, n_sampled: int, device: str
) -> dict[str, Any]:
    """The seconds of each side, of five folds beside one fit, and our peak memory on a GPU."""
    candidates = list(ParameterSampler(SPACE, n_candidates, random_state=0))  # in random order
    splits = list(KFold(N_FOLDS, shuffle=True, random_state=0).split(problem.X))
    estimator = make_estimator(problem, rounds, device).set_params(cat_features=None)
    search = partial(_search, estimator, problem, candidates, splits)
    found = {"first_search_s": _seconds(search)}  # with any compiling and tuning
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    found["search_s"] = _seconds(search)
    if device == "cuda":
        found["peak_mb"] = torch.cuda.max_memory_allocated() / 1e6

    for name, prepare in ("in_turn_s", _prepare_ours), ("xgboost_s", _prepare_xgboost):
        own = partial(prepare, estimator, problem, splits)
        own()(candidates[0])  # to warm up
        found[name] = _time_in_turn(own, candidates[:n_sampled], n_candidates)
    for name, work in [
        ("one_fit_s", partial(clone(estimator).fit, problem.X, problem.y)),
        ("five_folds_s", partial(_search, estimator, problem, [{}], splits)),
    ]:
        found[name] = min(_seconds(work) for _ in range(3))
    return found


def run(tables: Sequence[Path], device: str, candidates: int, sample: int, output: Path) -> None:
    """Measure the small workload and each of `tables`, and write the results to `output`."""
    cases = {}
    problems = {"small": load_problem("small", device)} | {
        each.stem: read_problem(each) for each in tables
    }
    for name, problem in problems.items():
        cases[name] = measure(problem, candidates, ROUNDS, sample, device)
        print(name, cases[name], flush=True)
        write_results(output, candidates=candidates, rounds=ROUNDS, sampled=sample, tables=cases)
