import argparse
from pathlib import Path
from typing import Any

import torch
from joblib import Parallel, delayed

from bench import ops
from bench.ops.cases import CASES
from bench.ops.measuring import check_op, time_op
from bench.results import RESULTS, write_results
from bench.timing import copy_rate, time_cold


def describe(results: dict[str, Any], rate: float) -> str:
    times = [each["us"]["median"] for each in results["configs"]]
    parts = ["configs " + ", ".join(f"{each:,.1f}" for each in times) + " us"]
    parts.append(f"NumPy {results['reference_us']:,.0f} us")
    if "torch_us" in results:
        parts.append(f"PyTorch {results['torch_us']['median']:,.1f} us")
    if n_bytes := results["n_bytes"]:
        reached = n_bytes / min(times) * 1e6
        parts.append(
            f"{n_bytes / 1e6:,.1f} MB at {reached / 1e9:,.0f} GB/s, {reached / rate:.0%} of a copy"
        )
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=ops.__doc__)
    parser.add_argument("ops", nargs="*", metavar="OP", help="by default all of them")
    parser.add_argument("--rows", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--jobs", type=int, default=1, help="processes that prepare the calls")
    parser.add_argument("--output", type=Path, default=RESULTS / "ops.json")
    options = parser.parse_args()
    if unknown := set(options.ops) - set(CASES):
        parser.error(f"no op is named {min(unknown)}. The ops are: {', '.join(CASES)}")
    if min(options.rows) < 1000:
        parser.error("--rows must be 1000 or more, so that trees have several levels")
    if not torch.cuda.is_available():
        parser.error("this benchmark needs a GPU, and torch finds none")

    wanted = [(op, n_rows) for op in options.ops or CASES for n_rows in options.rows]
    checked = Parallel(options.jobs, batch_size=1)(delayed(check_op)(*each) for each in wanted)
    rate = copy_rate()
    measured: dict[str, dict[int, Any]] = {}
    for (op, n_rows), (call, results) in zip(wanted, checked, strict=True):
        measured.setdefault(op, {})[n_rows] = results = results | time_op(op, call, time_cold)
        print(f"{op}, {n_rows:,} rows: {describe(results, rate)}", flush=True)
        write_results(options.output, copy_rate=rate, ops=measured)


if __name__ == "__main__":
    main()
