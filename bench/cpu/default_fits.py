"""Time a fit with no parameters beside CatBoost's, both on the same threads of a CPU."""

import time
from dataclasses import dataclass, field
from typing import Any

from bench.contenders import Problem
from tritonboost import TritonBoostClassifier, TritonBoostRegressor

_CATBOOST_ROUNDS = 1000


@dataclass
class _Stopwatch:
    """CatBoost's callback, which notes when each round ends and stops the fit at a deadline."""

    deadline: float
    ends: list[float] = field(default_factory=list)

    def after_iteration(self, info: object) -> bool:
        self.ends.append(time.perf_counter())
        return len(self.ends) < 2 or self.ends[-1] < self.deadline


def _time_catboost(problem: Problem, n_threads: int, patience: float) -> dict[str, Any]:
    """Rounds that it has not reached after `patience` seconds count at the pace of the others."""
    import catboost

    frame: Any = problem.X
    labelled = list(frame.select_dtypes("category"))
    X = frame.assign(**{name: frame[name].cat.codes for name in labelled})  # its fastest route
    is_regression = problem.task == "regression"
    estimator = (catboost.CatBoostRegressor if is_regression else catboost.CatBoostClassifier)(
        cat_features=labelled, thread_count=n_threads, verbose=0, allow_writing_files=False
    )
    start = time.perf_counter()
    if not labelled:  # such rounds are so short that a callback would slow them down
        estimator.fit(X, problem.y)
        return {"seconds": time.perf_counter() - start, "rounds_run": _CATBOOST_ROUNDS}
    estimator.fit(X, problem.y, callbacks=[watch := _Stopwatch(start + patience)])
    seconds, n_run = time.perf_counter() - start, len(watch.ends)
    pace = (watch.ends[-1] - watch.ends[0]) / (n_run - 1)
    return {"seconds": seconds + pace * (_CATBOOST_ROUNDS - n_run), "rounds_run": n_run}


def compare(name: str, problem: Problem, n_threads: int, patience: float) -> dict[str, Any]:
    """The seconds of one whole fit from a frame, ours after a short one that loads the code."""
    kind = TritonBoostRegressor if problem.task == "regression" else TritonBoostClassifier
    estimator = kind(device="cpu", n_jobs=n_threads)
    kind(n_estimators=1, device="cpu", n_jobs=n_threads).fit(problem.X[::8], problem.y[::8])
    start = time.perf_counter()
    estimator.fit(problem.X, problem.y)
    ours = {"seconds": time.perf_counter() - start, "rounds_run": estimator.model_.n_rounds}
    peer = _time_catboost(problem, n_threads, patience)
    case = {"shape": problem.X.shape, "threads": n_threads, "ours": ours, "peer": peer}
    print(name, case, flush=True)
    return case
