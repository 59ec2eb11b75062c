"""Time TritonBoost beside a peer on the workloads, on one GPU, from host arrays."""

import argparse
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from bench.contenders import PEERS, Fit, Problem, fit_catboost, fit_tritonboost
from bench.results import RESULTS, spread, write_results
from bench.workloads import WORKLOADS, make

SHORT_ROUNDS, LONG_ROUNDS = 10, 500
CURVE_ROUNDS = (25, 100, 250)
_WARMING_ROWS = 20_000
# CatBoost has no LambdaMART, so it meets us under the losses that we share.
_CATBOOST_RANKING = {"ranking": "QueryRMSE", "ranking, QuerySoftMax": "QuerySoftMax"}


def load_problem(name: str, device: str = "cuda", scale: float = 1.0) -> Problem:
    arrays = {key: value.cpu().numpy() for key, value in make(name, device, scale).items()}
    spec = WORKLOADS[name]
    categories = range(spec.features - len(spec.cardinalities), spec.features)
    return Problem(spec.task, depth=spec.depth, options={}, cat_features=categories, **arrays)


def measure(
    fit: Fit,
    problem: Problem,
    repeats: int,
    device: str = "cuda",
    rounds: int = LONG_ROUNDS,
    curve: Sequence[int] = (),
) -> dict[str, Any]:
    """A round's time is the slope between a short and a long fit, after one to warm up.

    The long fit is also scored after each number of rounds in `curve`.
    """
    short = min(SHORT_ROUNDS, rounds // 5)
    # CatBoost takes seconds to bin a table, and keeps nothing of it for the next fit.
    fit(problem.head(_WARMING_ROWS) if fit is fit_catboost else problem, short, device)
    round_ms, fit_seconds = [], []
    for _ in range(repeats):
        start = time.perf_counter()
        fit(problem, short, device)
        middle = time.perf_counter()
        predict = fit(problem, rounds, device)
        fit_seconds.append(time.perf_counter() - middle)
        round_ms.append(1000 * (fit_seconds[-1] - (middle - start)) / (rounds - short))
    return {
        "round_ms": spread(round_ms),
        "fit_seconds": spread(fit_seconds),
        "test_loss": problem.test_loss(predict(problem.X_test, rounds)),
        "curve": {stop: problem.test_loss(predict(problem.X_test, stop)) for stop in curve},
    }


def measure_ours(
    problem: Problem, repeats: int, rounds: int = LONG_ROUNDS, curve: Sequence[int] = ()
) -> dict[str, Any]:
    """With the peak of device memory."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()  # room that is reserved but free counts against us
    results = measure(fit_tritonboost, problem, repeats, rounds=rounds, curve=curve)
    return results | {"peak_bytes": torch.cuda.max_memory_reserved() - before}


def parse_options(parser: argparse.ArgumentParser, timed: bool = True) -> argparse.Namespace:
    """With those that all benchmarks on a GPU share."""
    if timed:
        parser.add_argument("--repeats", type=int, choices=range(1, 10), default=3)
        parser.add_argument("--peer-repeats", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--output", type=Path)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a GPU, and torch finds none")
    return options


def _list_cases(workloads: Sequence[str], peer: str) -> Iterator[tuple[str, Problem]]:
    for name in workloads:
        problem = load_problem(name)
        if (name, peer) == ("ranking", "catboost"):
            for case, objective in _CATBOOST_RANKING.items():
                yield case, replace(problem, options={"objective": objective})
        else:
            yield name, problem


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peer", choices=PEERS, default="xgboost")
    options = parse_options(parser)

    workloads: dict[str, Any] = {}
    for name, problem in _list_cases(options.workloads, options.peer):
        case = workloads[name] = {
            "ours": measure_ours(problem, options.repeats, curve=CURVE_ROUNDS)
        }
        if options.peer == "catboost":
            symmetric = replace(problem, options=problem.options | {"grow_policy": "symmetric"})
            case["symmetric"] = measure_ours(symmetric, options.peer_repeats)
        torch.cuda.empty_cache()
        case["peer"] = measure(
            PEERS[options.peer], problem, options.peer_repeats, curve=CURVE_ROUNDS
        )
        print(name, case, flush=True)
        path = options.output or RESULTS / f"speed_{options.peer}.json"
        write_results(path, peer=options.peer, rounds=LONG_ROUNDS, workloads=workloads)


if __name__ == "__main__":
    main()
