"""Time and memory as the rows, the features and the depth grow, and on awkward values.

Sweeps join those already in the output, so they can be run apart.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch

from bench.contenders import Problem
from bench.results import RESULTS, write_results
from bench.speed import load_problem, measure_ours, parse_options

ROUNDS = 300
Sweep = Iterator[tuple[object, Problem]]


def by_rows() -> Sweep:
    """Repeated rows keep the trees alike, so that only the size differs."""
    tall = load_problem("tall")
    for share in 100, 10, 1:
        yield len(tall.y) // share, tall.head(len(tall.y) // share)
    X, y = (torch.cat([torch.from_numpy(each)] * 10).numpy() for each in (tall.X, tall.y))
    yield len(y), replace(tall, X=X, y=y)


def by_features() -> Sweep:
    wide = load_problem("wide")
    for count in 16, 64, 256, 1000, 2000:
        yield count, replace(wide, X=wide.X[:, :count], X_test=wide.X_test[:, :count])


def by_depth() -> Sweep:
    medium = load_problem("medium")
    return ((depth, replace(medium, depth=depth)) for depth in range(2, 14, 2))


def by_values() -> Sweep:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", nargs="+", choices=SWEEPS, default=list(SWEEPS))
    options = parse_options(parser)
    path = options.output or RESULTS / "scaling.json"
    sweeps = json.loads(path.read_text())["sweeps"] if path.exists() else {}
    for name in options.sweeps:
        sweeps[name] = {}
        for size, problem in SWEEPS[name]():
            sweeps[name][size] = measure_ours(problem, options.repeats, ROUNDS)
            print(name, size, sweeps[name][size], flush=True)
            write_results(path, rounds=ROUNDS, sweeps=sweeps)


if __name__ == "__main__":
    main()
