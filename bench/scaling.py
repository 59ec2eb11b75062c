"""Time and memory of the tall workload at a tenth of its rows, at all of them and at ten times."""

import argparse
from dataclasses import replace

import numpy as np

from bench.results import RESULTS, write_results
from bench.speed import load_problem, measure_ours, parse_options

ROUNDS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options = parse_options(parser)

    whole, sizes = load_problem("tall"), {}
    for n_rows in len(whole.y) // 10, len(whole.y), len(whole.y) * 10:
        # Repeated rows keep the trees alike, so that only the size differs.
        X, y = np.resize(whole.X, (n_rows, whole.X.shape[1])), np.resize(whole.y, n_rows)
        sizes[n_rows] = measure_ours(replace(whole, X=X, y=y), options.repeats, ROUNDS)
        print(n_rows, sizes[n_rows], flush=True)
        write_results(options.output or RESULTS / "scaling.json", rounds=ROUNDS, sizes=sizes)


if __name__ == "__main__":
    main()
