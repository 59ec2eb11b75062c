"""Time a round of medium with each of the trainer's options, beside XGBoost with the same one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.contenders import fit_tritonboost, fit_xgboost
from bench.results import write_results
from bench.speed import load_problem, measure

ROUNDS = 200
CASES: dict[str, dict[str, Any]] = {
    "sampling at 0.5": {"subsample": 0.5, "colsample_bytree": 0.5, "colsample_bynode": 0.5},
    "lossguide, 255 leaves": {"grow_policy": "lossguide", "max_leaves": 255, "max_depth": 0},
    "monotone constraints": {"monotone_constraints": (1, 0, -1) * 30},
    "quantile 0.9": {"objective": "reg:quantileerror", "quantile_alpha": 0.9},
    "depth 12": {"max_depth": 12},
    "early stopping": {"early_stopping_rounds": 20},
}


def run(rounds: int, repeats: int, peer_repeats: int, output: Path) -> None:
    """Time each of `CASES` in both libraries, and write the results to `output`."""
    cases, medium = {}, load_problem("medium")
    for name, parameters in CASES.items():
        problem = replace(medium, options=parameters)
        cases[name] = {
            "ours": measure(fit_tritonboost, problem, repeats, rounds=rounds),
            "peer": measure(fit_xgboost, problem, peer_repeats, rounds=rounds),
        }
        print(name, cases[name], flush=True)
        write_results(output, rounds=rounds, cases=cases)
