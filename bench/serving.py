"""Time predictions and SHAP values beside the library whose model it is, on one core or the GPU."""

import tempfile
import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.contenders import fit_estimator
from bench.results import write_results
from bench.speed import load_problem
from tritonboost import Model, load
from tritonboost_kernels.timing import spread

CPU_ROWS, CPU_FEATURES, SHAP_ROWS = 200_000, 50, 10_000


def compare(
    ours: Callable[[], Any], peer: Callable[[], Any], repeats: int, n_calls: int = 1
) -> dict[str, Any]:
    """The milliseconds for one call of `ours` and of `peer`, which must return the same numbers.

    A first call of each warms up and checks that. They then take `repeats` turns of `n_calls`
    calls.
    """
    found, expected = (torch.as_tensor(each()).double().cpu() for each in (ours, peer))
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 * float(expected.abs().max()))
    seconds: dict[str, list[float]] = {"ours": [], "peer": []}
    for _ in range(repeats):
        for side, call in ("ours", ours), ("peer", peer):
            start = time.perf_counter()
            for _ in range(n_calls):
                call()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            seconds[side].append((time.perf_counter() - start) / n_calls)
    return {side: {"ms": spread([1000 * each for each in own])} for side, own in seconds.items()}


def on_one_core(folder: Path) -> dict[str, Any]:
    """By case, `compare` of predictions by CatBoost's and XGBoost's models and by our imports.

    The model files go into `folder`.
    """
    import catboost
    import xgboost

    problem = load_problem("medium", "cpu", scale=0.5)
    X, y = np.ascontiguousarray(problem.X[:CPU_ROWS, :CPU_FEATURES]), problem.y[:20_000]
    symmetric = catboost.CatBoostClassifier(1000, depth=6, verbose=0, allow_writing_files=False)
    symmetric.fit(X[: len(y)], y > 0).save_model(folder / "catboost.json", format="json")
    booster = xgboost.train({"max_depth": 8, "eta": 0.1}, xgboost.DMatrix(X[: len(y)], y), 500)
    booster.set_param({"nthread": 1})
    booster.save_model(folder / "xgboost.json")
    of_catboost, of_xgboost = (
        load(folder / f"{name}.json", name) for name in ("catboost", "xgboost")
    )

    cases = {}
    for name, rows, n_calls in (f"{CPU_ROWS:,} rows", X, 1), ("one row", X[:1], 500):
        cases[f"CatBoost's 1,000 trees of depth 6, {name}"] = compare(
            partial(of_catboost.predict, rows, output="probability"),
            partial(symmetric.predict_proba, rows, thread_count=1), 5, n_calls,
        )  # fmt: skip
        cases[f"XGBoost's 500 trees of depth 8, {name}"] = compare(
            partial(of_xgboost.predict, rows), partial(booster.inplace_predict, rows), 5, n_calls
        )
    return cases


def on_the_gpu(folder: Path) -> dict[str, Any]:
    """By case, `compare` of predictions and SHAP values by our models and by XGBoost's imports.

    The model files go into `folder`.
    """
    import cupy
    import xgboost

    def share_model(workload: str) -> tuple[np.ndarray, Model, Any]:
        problem = load_problem(workload)
        model = fit_estimator(problem, 500, "cuda").model_
        model.save(folder / "xgboost.json", format="xgboost")
        return problem.X, model, xgboost.Booster(model_file=folder / "xgboost.json")

    X, model, booster = share_model("tall")
    tensor, cases = torch.from_numpy(X).cuda(), {}
    booster.set_param({"device": "cuda"})
    cases["Predict tall from a CUDA tensor"] = compare(
        partial(model.predict, tensor),
        partial(booster.inplace_predict, cupy.from_dlpack(tensor)),
        5,
    )
    X, model, booster = share_model("medium")
    booster.set_param({"device": "cuda"})
    explain = partial(booster.predict, xgboost.DMatrix(X[:SHAP_ROWS]), pred_contribs=True)
    name = f"SHAP values of {SHAP_ROWS:,} rows of medium"
    cases[name] = compare(partial(model.shap_values, X[:SHAP_ROWS], device="cuda"), explain, 3)
    cases[f"{name}, a model's first call"] = compare(
        lambda: deepcopy(model).shap_values(X[:SHAP_ROWS], device="cuda"), explain, 3
    )
    return cases


def run(device: str, output: Path) -> None:
    """Time the cases of `device`, "cpu" or "cuda", and write the results to `output`."""
    with tempfile.TemporaryDirectory() as folder:
        cases = (on_one_core if device == "cpu" else on_the_gpu)(Path(folder))
    print(cases)
    write_results(output, device=device, cases=cases)
