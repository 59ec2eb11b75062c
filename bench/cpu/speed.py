"""Time binning and boosting at a fixed depth, beside XGBoost's `hist` and LightGBM."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from bench.contenders import LEARNING_RATE, Problem, make_estimator
from tritonboost import Dataset
from tritonboost_kernels.timing import spread

DEPTHS = 6, 8
# From a depth and a number of rounds to the function that predicts for a table.
Train = Callable[[int, int], Callable[[np.ndarray], Any]]


def _bin_ours(problem: Problem, n_threads: int) -> Train:
    data = Dataset(problem.X, problem.y, device="cpu", n_jobs=n_threads)

    def train(depth: int, rounds: int) -> Any:
        estimator = make_estimator(replace(problem, depth=depth), rounds, "cpu")
        return estimator.set_params(n_jobs=n_threads).fit(data).model_.predict

    return train


def _bin_xgboost(problem: Problem, n_threads: int) -> Train:
    import xgboost

    data = xgboost.QuantileDMatrix(problem.X, problem.y, nthread=n_threads)
    loss = {"regression": "reg:squarederror", "binary": "binary:logistic"}[problem.task]
    settings = {"objective": loss, "eta": LEARNING_RATE, "nthread": n_threads}
    return lambda depth, rounds: (
        xgboost.train(settings | {"max_depth": depth}, data, rounds).inplace_predict
    )


def _bin_lightgbm(problem: Problem, n_threads: int) -> Train:
    import lightgbm

    settings = {"objective": problem.task, "learning_rate": LEARNING_RATE, "num_threads": n_threads}
    settings |= {"lambda_l2": 1, "min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 1, "verbose": -1}
    data = lightgbm.Dataset(problem.X, problem.y, params=settings).construct()
    return lambda depth, rounds: (
        lightgbm.train(
            settings | {"max_depth": depth, "num_leaves": 2**depth}, data, rounds
        ).predict
    )


_LIBRARIES = {"tritonboost": _bin_ours, "xgboost": _bin_xgboost, "lightgbm": _bin_lightgbm}


def _as_numbers(X: Any) -> np.ndarray:
    """Categories become their codes, so that every library grows the same kind of tree."""
    if isinstance(X, np.ndarray):
        return X
    codes = {name: X[name].cat.codes for name in X.select_dtypes("category")}
    return np.ascontiguousarray(X.assign(**codes).to_numpy(np.float32))


def compare(
    name: str, problem: Problem, rounds: int, threads: Sequence[int], repeats: int
) -> list[dict[str, Any]]:
    """A case for each number of threads and depth. A fit's time is its binning and its rounds."""
    problem = replace(problem, X=_as_numbers(problem.X), X_test=_as_numbers(problem.X_test))
    cases = []
    for n_threads in threads:
        for bin_table in _LIBRARIES.values():  # loads, or compiles, the code
            bin_table(problem.head(30_000), n_threads)(DEPTHS[0], 2)
        found: dict[tuple[int, str], list[tuple[float, float, float]]] = {}
        for _, (library, bin_table) in product(range(repeats), _LIBRARIES.items()):
            start = time.perf_counter()
            train = bin_table(problem, n_threads)
            binning = time.perf_counter() - start
            for depth in DEPTHS:
                start = time.perf_counter()
                predict = train(depth, rounds)
                boosting = time.perf_counter() - start
                loss = problem.test_loss(predict(problem.X_test))
                found.setdefault((depth, library), []).append((binning, boosting, loss))
        for depth in DEPTHS:
            case = dict(name=name, shape=problem.X.shape, rounds=rounds, depth=depth)
            cases.append(case | {"threads": n_threads} | {
                library: _summarise(found[depth, library], rounds) for library in _LIBRARIES
            })  # fmt: skip
            print(cases[-1], flush=True)
    return cases


def _summarise(runs: Sequence[tuple[float, float, float]], rounds: int) -> dict[str, Any]:
    return {
        "fit_seconds": spread([binning + boosting for binning, boosting, _ in runs]),
        "round_ms": spread([1000 * boosting / rounds for _, boosting, _ in runs]),
        "test_loss": runs[0][2],
    }
