"""Time what a second fit on a `Dataset` does before its first round.

The table is read and binned by then, so this is the fixed cost of each fit in a search.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

import tritonboost as tb
from bench.contenders import Problem, make_estimator
from bench.results import write_results
from bench.speed import LONG_ROUNDS, load_problem
from tritonboost.callback import TrainingCallback
from tritonboost_kernels.timing import spread


def _now() -> float:
    """The clock in seconds, once the GPU has done all the work that is queued."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


class _Stopwatch(TrainingCallback):
    """Notes when a fit is ready for its first round, and ends the fit after that round."""

    def before_training(self, model: Any) -> Any:
        self.ready = _now()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return True


def time_set_up(estimator: Any, *data: Any) -> float:
    """Milliseconds from the call of `estimator.fit(*data)` until its first round can start."""
    estimator.set_params(callbacks=[stopwatch := _Stopwatch()])
    start = _now()
    estimator.fit(*data)
    return 1000 * (stopwatch.ready - start)


def measure(problem: Problem, repeats: int, device: str) -> dict[str, float]:
    """The `spread` of `time_set_up` over new estimators on one Dataset, after a first fit on it."""
    data = tb.Dataset(
        problem.X, problem.y, qid=problem.qid, cat_features=problem.cat_features, device=device
    )
    # The Dataset knows which columns are categories.
    problem = replace(problem, options=problem.options | {"cat_features": None})
    times = [
        time_set_up(make_estimator(problem, LONG_ROUNDS, device), data) for _ in range(1 + repeats)
    ]
    return spread(times[1:])


def run(workloads: Sequence[str], repeats: int, output: Path) -> None:
    """Measure each of `workloads` on the GPU, and write the milliseconds to `output`."""
    cases = {}
    for name in workloads:
        cases[name] = {"ms": measure(load_problem(name), repeats, "cuda")}
        print(name, cases[name], flush=True)
        write_results(output, workloads=cases)
