"""Time TritonBoost beside a peer on the workloads, on one GPU, from host arrays."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from bench.contenders import PEERS, Fit, Problem, fit_catboost, fit_tritonboost
from bench.results import write_results
from bench.workloads import WORKLOADS, make
from tritonboost_kernels.timing import spread

SHORT_ROUNDS, LONG_ROUNDS = 10, 500
CURVE_ROUNDS = (25, 100, 250)
_WARMING_ROWS = 20_000
# CatBoost has no LambdaMART, so it meets us under the losses that we share.
_CATBOOST_RANKING = {"ranking": "QueryRMSE", "ranking, QuerySoftMax": "QuerySoftMax"}


def load_problem(name: str, device: str = "cuda", scale: float = 1.0) -> Problem:
    """The workload `name` in host arrays. It is drawn on `device`, with `scale` times its rows."""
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
    """Time a library's `fit`: a round's milliseconds, a whole fit's seconds, and its test loss.

    A round's time is the slope between a short fit and one of `rounds`, so binning does not count.
    Both run `repeats` times, after a fit to warm up. The long fit is also scored after each number
    of rounds in `curve`.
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
    """`measure` for TritonBoost on the GPU, with the most bytes that torch reserved meanwhile."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()  # room that is reserved but free counts against us
    results = measure(fit_tritonboost, problem, repeats, rounds=rounds, curve=curve)
    return results | {"peak_bytes": torch.cuda.max_memory_reserved() - before}


def _list_cases(workloads: Sequence[str], peer: str) -> Iterator[tuple[str, Problem]]:
    for name in workloads:
        problem = load_problem(name)
        if (name, peer) == ("ranking", "catboost"):
            for case, objective in _CATBOOST_RANKING.items():
                yield case, replace(problem, options={"objective": objective})
        else:
            yield name, problem


def run(workloads: Sequence[str], peer: str, repeats: int, peer_repeats: int, output: Path) -> None:
    """Time `workloads` beside `peer`, a key of `PEERS`, and write the results to `output`.

    Beside CatBoost, our symmetric trees are timed too.
    """
    cases: dict[str, Any] = {}
    for name, problem in _list_cases(workloads, peer):
        case = cases[name] = {"ours": measure_ours(problem, repeats, curve=CURVE_ROUNDS)}
        if peer == "catboost":
            symmetric = replace(problem, options=problem.options | {"grow_policy": "symmetric"})
            case["symmetric"] = measure_ours(symmetric, peer_repeats)
        torch.cuda.empty_cache()
        case["peer"] = measure(PEERS[peer], problem, peer_repeats, curve=CURVE_ROUNDS)
        print(name, case, flush=True)
        write_results(output, peer=peer, rounds=LONG_ROUNDS, workloads=cases)
