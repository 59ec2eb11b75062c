"""Time SHAP interaction values beside XGBoost's, for one model of the workload medium."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tritonboost.xgboost as xgb
from bench.contenders import fit_estimator
from bench.results import write_results
from bench.serving import compare
from bench.speed import load_problem

ROWS = {"cuda": 5000, "cpu": 8}  # that are explained. XGBoost 3.2 takes seconds a row on a core


def run(device: str, scale: float, rounds: int, output: Path) -> None:
    """Write the milliseconds of both libraries, and the largest difference between their values.

    `scale` is the share of the rows that the model is trained on.
    """
    import xgboost

    problem = load_problem("medium", device, scale)
    model, X = fit_estimator(problem, rounds, device).model_, problem.X[: ROWS[device]]
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "xgboost.json"), format="xgboost")
        ours, theirs = (
            partial(
                library.Booster({"device": device}, model_file=path).predict, library.DMatrix(X),
                pred_interactions=True,
            )
            for library in (xgb, xgboost)
        )  # fmt: skip
    ways = {
        "Model, in float64": partial(model.shap_interaction_values, X, device=device, n_jobs=-1),
        "tritonboost.xgboost, in float32": ours,
    }
    cases = {}
    for name, explain in ways.items():
        case = cases[name] = compare(explain, theirs, repeats=1)
        case["share_of_time"] = case["ours"]["ms"]["median"] / case["peer"]["ms"]["median"]
        print(name, case, flush=True)
    difference = float(np.abs(ours() - theirs()).max())
    print("largest difference", difference)
    write_results(output, device=device, rows=len(X), cases=cases, largest_difference=difference)
