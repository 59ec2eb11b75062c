"""Time the exact method on the GPU beside XGBoost's on all CPU cores, and beside our histograms."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from bench.contenders import Problem, fit_estimator, fit_xgboost
from bench.results import write_results
from bench.speed import load_problem, measure, measure_ours

PEER_ROUNDS = {"medium": 10, "small": 100}
ROUNDS = 200


def regimes(n_rows: int = 500_000) -> Problem:
    """A regression table whose target jumps 2,000 times along one column."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows + n_rows // 10, 5), np.float32)
    levels = rng.normal(size=2001)[np.searchsorted(np.sort(rng.random(2000)), X[:, 0])]
    y = (levels + X[:, 1] + 0.5 * rng.normal(size=len(X))).astype(np.float32)
    return Problem("regression", X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], depth=8)


def peak_allocated(problem: Problem, rounds: int) -> int:
    """The most bytes that the arrays of one fit hold on the GPU at once.

    This leaves out what torch only reserves, which on a small table is mostly for other things.
    """
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    fit_estimator(problem, rounds, "cuda")
    return torch.cuda.max_memory_allocated() - before


def run(repeats: int, peer_repeats: int, output: Path) -> None:
    """Time exact splits on two workloads and on `regimes`, and write the results to `output`."""
    beside_peer, beside_histograms = {}, {}
    for name in *PEER_ROUNDS, "regimes":
        problem = load_problem(name) if name in PEER_ROUNDS else regimes()
        exact = replace(problem, options={"tree_method": "exact"})
        beside_histograms[name] = {
            "ours": measure_ours(exact, repeats, ROUNDS),
            "peer": measure_ours(problem, repeats, ROUNDS),
        }
        if rounds := PEER_ROUNDS.get(name):
            beside_peer[name] = {
                "rounds": rounds,
                "n_values": problem.X.size,
                "ours": measure_ours(exact, repeats, rounds),
                "peak_allocated": peak_allocated(exact, rounds),
                "peer": measure(fit_xgboost, exact, peer_repeats, rounds=rounds),
            }
        print(name, beside_histograms[name], beside_peer.get(name), flush=True)
        write_results(
            output, rounds=ROUNDS, beside_peer=beside_peer,
            beside_histograms=beside_histograms,
        )  # fmt: skip
