"""Time ops one by one: each tuning config, the NumPy reference, and plain PyTorch."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from bench.ops.measuring import prepare_op, time_op
from bench.results import write_results
from bench.timing import copy_rate, time_cold
from tritonboost_kernels.registry import all_ops, find_op


def run(ops: Sequence[str], rows: Sequence[int], jobs: int, output: Path) -> None:
    """Check and time the timed case of each op, or of all if `ops` is empty, at each of `rows`."""
    wanted = [(name, n_rows) for name in ops or all_ops() for n_rows in rows]
    prepared = Parallel(jobs, batch_size=1)(delayed(prepare_op)(*each) for each in wanted)
    rate = copy_rate()
    measured: dict[str, dict[int, Any]] = {}
    for (name, n_rows), (call, results) in zip(wanted, prepared, strict=True):
        measured.setdefault(name, {})[n_rows] = results = results | time_op(name, call, time_cold)
        print(f"{name}, {n_rows:,} rows: {describe(results, rate)}", flush=True)
        write_results(output, copy_rate=rate, ops=measured)


def describe(results: dict[str, Any], rate: float) -> str:
    """One line on an op's `results` at one size. `rate` is a copy's, in bytes a second."""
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


def _op_name(text: str) -> str:
    try:
        return find_op(text).name
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _row_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1000:
        raise argparse.ArgumentTypeError("takes 1000 or more, so that trees have several levels")
    return int(text)


# For `add_argument`: the options of `run`, but for `--output`, which every benchmark has.
OPTIONS: dict[str, dict[str, Any]] = {
    "ops": dict(nargs="*", type=_op_name, metavar="OP", help="by default all of them"),
    "--rows": dict(nargs="+", type=_row_count, default=[10_000, 100_000, 1_000_000]),
    "--jobs": dict(type=int, default=1, help="processes that prepare the calls"),
}
