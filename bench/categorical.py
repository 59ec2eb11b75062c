"""Time the categorical workload beside CatBoost, and show that a limit on memory holds."""

import argparse
import time
from dataclasses import replace
from typing import Any
from unittest import mock

import torch

from bench.contenders import Problem, fit_catboost, fit_estimator, model_file
from bench.results import RESULTS, write_results
from bench.speed import LONG_ROUNDS, load_problem, measure, measure_ours, parse_options
from tritonboost.grower.packs import Packs
from tritonboost.training.boosting import Booster

LIMIT = 256_000_000


def fit_within(problem: Problem, limit: int | None) -> tuple[dict[str, Any], bytes]:
    """With the most that is allocated beyond the table and the trees, while packs exist."""
    start_packs, boost, before, peaks = Packs.__init__, Booster.boost, [], []

    def start_watching(*arguments: Any) -> None:
        torch.cuda.reset_peak_memory_stats()
        before.append(torch.cuda.memory_allocated())
        start_packs(*arguments)

    def watch(booster: Booster, n_rounds: int) -> None:
        boost(booster, n_rounds)
        peaks.append(torch.cuda.max_memory_allocated() - before[0])

    start, limited = time.perf_counter(), replace(problem, options={"ctr_memory_limit": limit})
    with (
        mock.patch.object(Packs, "__init__", start_watching),
        mock.patch.object(Booster, "boost", watch),
    ):
        model = fit_estimator(limited, LONG_ROUNDS, "cuda").model_
    # The trees that choose the pool are the first to be boosted, and the only ones with packs.
    results = {"limit": limit, "peak_bytes": peaks[0], "fit_seconds": time.perf_counter() - start}
    return results, model_file(model)


def main() -> None:
    options = parse_options(argparse.ArgumentParser(description=__doc__))
    problem = load_problem("categorical")
    depthwise = measure_ours(problem, options.repeats)
    (free, expected), (limited, found) = (fit_within(problem, limit) for limit in (None, LIMIT))
    memory = {"fits": [free, limited], "same_file": found == expected, "file_bytes": len(found)}
    print(depthwise, memory, flush=True)
    peer = measure(fit_catboost, problem, options.peer_repeats)
    cases = {"depthwise": {"ours": depthwise, "peer": peer}}
    path = options.output or RESULTS / "categorical.json"
    write_results(path, cases=cases, memory=memory)
    symmetric = measure_ours(replace(problem, options={"grow_policy": "symmetric"}), 1)
    cases["symmetric"] = {"ours": symmetric, "peer": peer}
    print(cases)
    write_results(path, cases=cases, memory=memory)


if __name__ == "__main__":
    main()
