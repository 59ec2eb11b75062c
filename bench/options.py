"""Time a round with each of the trainer's options, beside a peer with the same option."""

import argparse
from dataclasses import replace
from functools import lru_cache
from typing import Any

from bench.contenders import PEERS, fit_tritonboost
from bench.results import RESULTS, write_results
from bench.speed import load_problem, measure, parse_options

ROUNDS = 200
# For each peer: the workload and the parameters of each case.
CASES: dict[str, dict[str, tuple[str, dict[str, Any]]]] = {
    "xgboost": {
        "sampling at 0.5": (
            "medium",
            {"subsample": 0.5, "colsample_bytree": 0.5, "colsample_bynode": 0.5},
        ),
        "lossguide, 255 leaves": (
            "medium",
            {"grow_policy": "lossguide", "max_leaves": 255, "max_depth": 0},
        ),
        "monotone constraints": ("medium", {"monotone_constraints": (1, 0, -1) * 30}),
        "quantile 0.9": ("medium", {"objective": "reg:quantileerror", "quantile_alpha": 0.9}),
        "depth 12": ("medium", {"max_depth": 12}),
        "early stopping": ("medium", {"early_stopping_rounds": 20}),
    },
    "catboost": {
        "symmetric, medium": ("medium", {"grow_policy": "symmetric"}),
        "symmetric, tall": ("tall", {"grow_policy": "symmetric"}),
        "QueryRMSE": ("ranking", {"objective": "QueryRMSE"}),
        "QuerySoftMax": ("ranking", {"objective": "QuerySoftMax"}),
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", choices=CASES, default="xgboost")
    parser.add_argument("--rounds", type=int, choices=range(20, 5001), default=ROUNDS, metavar="N")
    options = parse_options(parser)

    cases, load = {}, lru_cache(1)(load_problem)
    for name, (workload, parameters) in CASES[options.peer].items():
        problem = replace(load(workload), options=parameters)
        cases[name] = {
            "ours": measure(fit_tritonboost, problem, options.repeats, rounds=options.rounds),
            "peer": measure(
                PEERS[options.peer], problem, options.peer_repeats, rounds=options.rounds
            ),
        }
        print(name, cases[name], flush=True)
        path = options.output or RESULTS / f"options_{options.peer}.json"
        write_results(path, peer=options.peer, rounds=options.rounds, cases=cases)


if __name__ == "__main__":
    main()
