"""Time the ops as `python -m tritonboost_kernels bench` does, in the form that the report reads."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from bench.results import write_results
from tritonboost_kernels.benchmark import describe_point, prepare_point, time_point
from tritonboost_kernels.registry import all_ops, find_op
from tritonboost_kernels.timing import copy_rate


def run(ops: Sequence[str], rows: Sequence[int], jobs: int, output: Path) -> None:
    """Check and time the timed case of each op, or of all if `ops` is empty, at each of `rows`."""
    wanted = [(find_op(name), n_rows) for name in ops or all_ops() for n_rows in rows]
    prepared = Parallel(jobs, batch_size=1)(delayed(prepare_point)(op, rows=n) for op, n in wanted)
    rate = copy_rate()
    measured: dict[str, dict[int, Any]] = {}
    for (op, n_rows), (call, point) in zip(wanted, prepared, strict=True):
        measured.setdefault(op.name, {})[n_rows] = point = point | time_point(op, call)
        print(f"{op.name}, {n_rows:,} rows: {describe_point(point, rate)}", flush=True)
        del point["reference_us"]  # it was timed beside the other jobs
        write_results(output, copy_rate=rate, ops=measured)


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
