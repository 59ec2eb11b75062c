"""Real fits and predictions, stopped at an op to borrow its arguments."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from bench.contenders import Problem, make_estimator
from bench.speed import load_problem
from bench.twins import DEVICE, map_arrays, replacing_ops
from bench.workloads import WORKLOADS
from tritonboost.backends.base import to_host
from tritonboost.distributed.scattering import ScatteringGrower
from tritonboost_kernels import numpy_ops, triton_ops

_MOST_FEATURES = 28
_TREES_TO_SERVE, _ROWS_TO_LEARN = 20, 20_000


def _fit(estimator: Any, problem: Problem, **arguments: Any) -> Any:
    if problem.qid is not None:
        arguments |= {"qid": problem.qid, "eval_qid": [problem.qid]}
    return estimator.fit(problem.X, problem.y, eval_set=[(problem.X, problem.y)], **arguments)


def fit_given_pairs(estimator: Any, problem: Problem) -> None:
    y, qid = problem.y, np.asarray(problem.qid)
    winners = np.flatnonzero((y[:-1] > y[1:]) & (qid[:-1] == qid[1:]))
    pairs = np.c_[winners, winners + 1]
    _fit(estimator, problem, pairs=pairs, eval_pairs=[pairs])


def fit_scattered(estimator: Any, problem: Problem) -> None:
    """As a group of one worker does on a wide table."""
    with mock.patch("tritonboost.training.methods.HistogramGrower", ScatteringGrower):
        _fit(estimator, problem)


def _learn(estimator: Any, problem: Problem) -> Any:
    estimator.set_params(n_estimators=_TREES_TO_SERVE)
    return estimator.fit(problem.X[:_ROWS_TO_LEARN], problem.y[:_ROWS_TO_LEARN]).model_


def resume(estimator: Any, problem: Problem) -> None:
    _fit(estimator, problem, init_model=_learn(estimator, problem))


def serve(estimator: Any, problem: Problem) -> None:
    """Prediction goes by blocks of rows, so its ops never see more than one."""
    with mock.patch("tritonboost.model.evaluator._CPU_CELLS", 1 << 26):  # a GPU's block
        model = _learn(estimator, problem)
        model.predict(problem.X, device="cpu")
        model.predict(problem.X, output="leaf", device="cpu")
        model.shap_values(problem.X[: len(problem.X) // 100 + 1], device="cpu")


@dataclass(frozen=True)
class Use:
    workload: str = "tall"
    parameters: dict[str, Any] = field(default_factory=dict)
    run: Callable[[Any, Problem], Any] = _fit


class Call(SimpleNamespace):
    """An op's arguments, by name."""

    def split(self, op: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Into positional ones and options. The kernel may name the former otherwise."""
        bound = inspect.signature(getattr(numpy_ops, op)).bind(**vars(self))
        return bound.args, bound.kwargs


class _BorrowedError(Exception):
    pass


def borrow_call(op: str, use: Use, n_rows: int, skip: int = 0) -> Call:
    """The arguments as they are before the op runs, after `skip` earlier calls, on the host."""
    device = "cpu" if use.run is serve else DEVICE  # a GPU gets there sooner
    ops = numpy_ops if device == "cpu" else triton_ops
    original, calls = getattr(ops, op), iter(range(skip))

    def borrow(*arguments: Any, **options: Any) -> None:
        if next(calls, None) is None:
            copies = copy.deepcopy(map_arrays(arguments, to_host))
            bound = inspect.signature(getattr(numpy_ops, op)).bind(*copies, **options)
            raise _BorrowedError(Call(**bound.arguments))
        original(*arguments, **options)

    problem = load_problem(use.workload, DEVICE, n_rows / WORKLOADS[use.workload].rows)
    problem = replace(problem, X=problem.X[:, :_MOST_FEATURES], options=use.parameters)
    try:
        with (
            replacing_ops(**{op: borrow}) if device == "cpu" else mock.patch.object(ops, op, borrow)
        ):
            use.run(make_estimator(problem, 1, device), problem)
    except _BorrowedError as borrowed:
        return borrowed.args[0]
    raise RuntimeError(f"{use} does not call {op} {skip + 1} times on {n_rows:,} rows.")
