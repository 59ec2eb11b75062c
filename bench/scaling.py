"""Time and memory as the rows, the features and the depth grow, and on awkward values.

Sweeps join those already in the output, so they can be run apart.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from bench.contenders import Problem
from bench.results import read_earlier, write_results
from bench.speed import load_problem, measure_ours

ROUNDS = 300
Sweep = Iterator[tuple[object, Problem]]  # problems, each with its size or its name


def by_rows() -> Sweep:
    """Tall with a hundredth, a tenth, all and ten times its rows.

    The last repeats the rows, which keeps the trees alike, so that only the size differs.
    """
    tall = load_problem("tall")
    for share in 100, 10, 1:
        yield len(tall.y) // share, tall.head(len(tall.y) // share)
    X, y = (torch.cat([torch.from_numpy(each)] * 10).numpy() for each in (tall.X, tall.y))
    yield len(y), replace(tall, X=X, y=y)


def by_features() -> Sweep:
    """Wide with only its first 16 to 2,000 columns."""
    wide = load_problem("wide")
    for count in 16, 64, 256, 1000, 2000:
        yield count, replace(wide, X=wide.X[:, :count], X_test=wide.X_test[:, :count])


def by_depth() -> Sweep:
    """Medium with trees of depth 2 to 12."""
    medium = load_problem("medium")
    return ((depth, replace(medium, depth=depth)) for depth in range(2, 14, 2))


def by_values() -> Sweep:
    """Three workloads as they are, with 99% of their values 0, and with half of them missing."""
    for name in "tall", "wide", "medium":
        plain = load_problem(name)
        yield f"{name}, plain", plain
        for kind, share, value in ("skewed", 0.99, 0.0), ("half missing", 0.5, np.nan):
            X, X_test = (_overwrite(each, share, value) for each in (plain.X, plain.X_test))
            yield f"{name}, {kind}", replace(plain, X=X, X_test=X_test)


def _overwrite(X: np.ndarray, share: float, value: float) -> np.ndarray:
    table, generator = torch.from_numpy(X).cuda(), torch.Generator("cuda").manual_seed(len(X))
    draws = torch.rand(X.shape, generator=generator, device="cuda")
    return table.masked_fill_(draws < share, value).cpu().numpy()


SWEEPS: dict[str, Callable[[], Sweep]] = {
    "features": by_features, "depth": by_depth, "values": by_values, "rows": by_rows,
}  # fmt: skip


def run(sweeps: Sequence[str], repeats: int, output: Path) -> None:
    """Time every problem of the named `SWEEPS`, and add the results to `output`."""
    measured = read_earlier(output, "sweeps")
    for name in sweeps:
        measured[name] = {}
        for size, problem in SWEEPS[name]():
            measured[name][size] = measure_ours(problem, repeats, ROUNDS)
            print(name, size, measured[name][size], flush=True)
            write_results(output, rounds=ROUNDS, sweeps=measured)
