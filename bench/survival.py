"""Time a round of Cox and of AFT beside XGBoost's, on five million rows in the shape of tall."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.contenders import LEARNING_RATE
from bench.results import write_results
from bench.workloads import WORKLOADS, make
from tritonboost import Dataset, TritonBoostRegressor
from tritonboost.data.foreign import on_host
from tritonboost_kernels.timing import spread

ROWS, DEPTH = 5_000_000, 8
_SHORT_ROUNDS = 4
_MOST_PEER_COX_ROUNDS = 24  # XGBoost takes Cox's gradients on one core, whatever its device
# By our name, XGBoost's. Both start from the same intercept, so that their trees are alike.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "cox": ("survival:cox", {"base_score": 1}),
    "aft": ("survival:aft", {"base_score": 100}),
}


def draw_times(device: str, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """float32 X (rows, 28), and bounds (rows, 2): days to the hour, a third of them censored."""
    X = make("tall", device, scale * ROWS / WORKLOADS["tall"].rows)["X"].cpu().numpy()
    signal = np.tanh(X[:, :8]).sum(axis=1) / 2 + np.sin(2 * X[:, 8]) * np.tanh(X[:, 9])
    event, end = np.random.default_rng(0).exponential([[100], [250]], (2, len(X)))
    event, end = np.ceil(24 * event * np.exp(signal)) / 24, np.ceil(24 * end) / 24
    return X, np.c_[np.minimum(event, end), np.where(event <= end, event, np.inf)].astype("f")


def time_round(fit: Callable[[int], object], rounds: int, repeats: int) -> dict[str, float]:
    """The `spread` of a round's milliseconds: the slope between a short fit and one of `rounds`."""
    fit(_SHORT_ROUNDS)  # it compiles, tunes and sorts
    slopes = []
    for _ in range(repeats):
        start = time.perf_counter()
        fit(_SHORT_ROUNDS)
        middle = time.perf_counter()
        fit(rounds)
        seconds = time.perf_counter() - middle - (middle - start)
        slopes.append(1000 * seconds / (rounds - _SHORT_ROUNDS))
    return spread(slopes)


def run(
    device: str, scale: float, rounds: int, repeats: int, peer_repeats: int, output: Path
) -> None:
    """Write both libraries' times for a round, and how alike their first margins are."""
    import xgboost

    X, bounds = draw_times(device, scale)
    data, table = Dataset(X, bounds, device=device), X
    if device == "cuda":
        import cupy

        table = cupy.asarray(X)
    lower, upper = bounds.T.copy()
    matrix = xgboost.QuantileDMatrix(
        table, np.where(upper < np.inf, lower, -lower), label_lower_bound=lower,
        label_upper_bound=upper,
    )  # fmt: skip
    shared = {"device": device, "max_depth": DEPTH, "learning_rate": LEARNING_RATE}

    def fit_ours(parameters: dict[str, Any], n_rounds: int) -> TritonBoostRegressor:
        return TritonBoostRegressor(n_estimators=n_rounds, verbose=False, **parameters).fit(data)

    cases: dict[str, Any] = {}
    for name, (peer_name, options) in CASES.items():
        ours = partial(fit_ours, shared | options | {"objective": name})
        peer = partial(xgboost.train, shared | options | {"objective": peer_name}, matrix)
        peer_rounds = min(rounds, _MOST_PEER_COX_ROUNDS) if name == "cox" else rounds
        case: dict[str, Any] = {
            "round_ms": time_round(ours, rounds, repeats),
            "peer_round_ms": time_round(peer, peer_rounds, peer_repeats),
        }
        case["times_faster"] = case["peer_round_ms"]["median"] / case["round_ms"]["median"]
        margins = ours(_SHORT_ROUNDS).predict(X[:100_000], output_margin=True)
        theirs = peer(_SHORT_ROUNDS).inplace_predict(table[:100_000], predict_type="margin")
        case["correlation_of_margins"] = float(np.corrcoef(margins, on_host(theirs))[0, 1])
        cases[name] = case
        print(name, case, flush=True)
        write_results(output, device=device, rows=len(X), rounds=rounds, cases=cases)
