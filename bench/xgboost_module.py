"""Time a fit of medium through `tritonboost.xgboost`, beside the same fit by our own estimator."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tritonboost.xgboost as xgb
from bench.contenders import LEARNING_RATE, fit_estimator
from bench.results import write_results
from bench.speed import load_problem
from tritonboost_kernels.timing import spread


def run(device: str, scale: float, rounds: int, repeats: int, output: Path) -> None:
    """Write each way's seconds from host arrays, and its speed as a share of the estimator's."""
    problem = load_problem("medium", device, scale)
    X, y = problem.X, problem.y
    params: dict[str, Any] = {"eta": LEARNING_RATE, "max_depth": problem.depth, "device": device}
    ways: dict[str, Callable[[], object]] = {
        "TritonBoostRegressor": lambda: fit_estimator(problem, rounds, device),
        "XGBRegressor": lambda: xgb.XGBRegressor(n_estimators=rounds, **params).fit(X, y),
        "DMatrix and train": lambda: xgb.train(params, xgb.DMatrix(X, y), rounds),
    }
    times: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(1 + repeats):  # in turns, so that a change of the machine's load hits all alike
        for name, fit in ways.items():
            start = time.perf_counter()
            fit()
            times[name].append(time.perf_counter() - start)
    seconds = {name: spread(own[1:]) for name, own in times.items()}  # the first fit warms up
    baseline = seconds["TritonBoostRegressor"]["median"]
    cases = {name: {"s": own, "speed": baseline / own["median"]} for name, own in seconds.items()}
    for name, case in cases.items():
        print(name, case)
    write_results(output, device=device, rows=len(X), rounds=rounds, ways=cases)
