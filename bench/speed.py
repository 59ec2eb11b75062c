"""Time TritonBoost beside a peer on the workloads, on one GPU, from host arrays."""

import argparse
import time
from pathlib import Path
from typing import Any

import torch

from bench.contenders import PEERS, Fit, Problem, fit_tritonboost
from bench.results import RESULTS, spread, write_results
from bench.workloads import WORKLOADS, make

SHORT_ROUNDS, LONG_ROUNDS = 10, 500
NUMERIC_WORKLOADS = ["tall", "wide", "medium", "small", "multiclass", "ranking"]


def load_problem(name: str, device: str = "cuda", scale: float = 1.0) -> Problem:
    arrays = {key: value.cpu().numpy() for key, value in make(name, device, scale).items()}
    spec = WORKLOADS[name]
    categories = range(spec.features - len(spec.cardinalities), spec.features)
    return Problem(spec.task, depth=spec.depth, options={}, cat_features=categories, **arrays)


def measure(
    fit: Fit, problem: Problem, repeats: int, device: str = "cuda", rounds: int = LONG_ROUNDS
) -> dict[str, Any]:
    """A round's time is the slope between a short and a long fit, after one to warm up."""
    short = min(SHORT_ROUNDS, rounds // 5)
    fit(problem, short, device)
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
        "test_loss": problem.test_loss(predict),
    }


def measure_ours(problem: Problem, repeats: int, rounds: int = LONG_ROUNDS) -> dict[str, Any]:
    """With the peak of device memory."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()  # room that is reserved but free counts against us
    results = measure(fit_tritonboost, problem, repeats, rounds=rounds)
    return results | {"peak_bytes": torch.cuda.max_memory_reserved() - before}


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """With those that all timings on a GPU share."""
    parser.add_argument("--repeats", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--peer-repeats", type=int, choices=range(1, 10), default=3)
    parser.add_argument("--output", type=Path)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a GPU, and torch finds none")
    return options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--workloads", nargs="+", choices=NUMERIC_WORKLOADS, default=NUMERIC_WORKLOADS
    )
    parser.add_argument("--peer", choices=PEERS, default="xgboost")
    options = parse_options(parser)

    workloads = {}
    for name in options.workloads:
        problem = load_problem(name)
        ours = measure_ours(problem, options.repeats)
        workloads[name] = {
            "ours": ours,
            "peer": measure(PEERS[options.peer], problem, options.peer_repeats),
        }
        print(name, workloads[name], flush=True)
        write_results(
            options.output or RESULTS / "speed.json", peer=options.peer, workloads=workloads
        )


if __name__ == "__main__":
    main()
