"""Run one benchmark and write its results as JSON, or make the report from those results."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import torch

from bench import ops
from bench.contenders import LIBRARIES, PEERS
from bench.options import ROUNDS
from bench.results import REPORTS, RESULTS
from bench.scaling import SWEEPS
from bench.workloads import WORKLOADS


class Benchmark(NamedTuple):
    """A subcommand. The module of the same name has `run`, which takes the options by keyword."""

    summary: str
    options: str = ""  # keys of `OPTIONS`, with spaces between
    needs_gpu: bool = True
    # The default of `--output` in `reports/results`, formatted with the name and the options.
    results_file: str | None = "{benchmark}.json"


BENCHMARKS = {
    "speed": Benchmark(
        "Time rounds and fits of the workloads, beside XGBoost or CatBoost.",
        "workloads --peer --repeats --peer-repeats",
        results_file="speed_{peer}.json",
    ),
    "options": Benchmark(
        "Time a round with sampling, constraints and other options, beside XGBoost.",
        "--rounds --repeats --peer-repeats",
    ),
    "exact": Benchmark(
        "Time exact splits, beside XGBoost's and our histograms.", "--repeats --peer-repeats"
    ),
    "scaling": Benchmark(
        "Time fits as the rows, the features and the depth grow.", "--sweeps --repeats"
    ),
    "refit": Benchmark(
        "Time a second fit on a Dataset, up to its first round.", "workloads --repeats"
    ),
    "search": Benchmark(
        "Time a cross-validated search, beside XGBoost's fits and ours one after another.",
        "--tables --device --candidates --sample",
        needs_gpu=False,
        results_file="search_{device}.json",
    ),
    "xgboost_module": Benchmark(
        "Time a fit of medium through tritonboost.xgboost, beside our own estimator.",
        "--device --scale --rounds --repeats",
        needs_gpu=False,
        results_file="xgboost_module_{device}.json",
    ),
    "vector_leaves": Benchmark(
        "Time vector leaves beside a tree for each class, and score multi-label tables.",
        "--device --scale --tables",
        needs_gpu=False,
        results_file="vector_leaves_{device}.json",
    ),
    "startup": Benchmark("Time a process's first fit, with Triton's caches empty and filled."),
    "memory": Benchmark("Check that ctr_memory_limit holds, and that fits leave no memory behind."),
    "batches": Benchmark(
        "Measure the host memory and time of a fit from batches, beside XGBoost's DataIter.",
        "--device --scale --peer-scale",
        needs_gpu=False,
        results_file="batches_{device}.json",
    ),
    "sparse": Benchmark(
        "Time fits of sparse matrices beside XGBoost, and measure their loss and memory.",
        "matrices --device --rounds",
        needs_gpu=False,
        results_file="sparse_{device}.json",
    ),
    "presets": Benchmark(
        "Time and score both presets on real tables, beside three libraries' defaults.",
        "folder --sets --contenders --repeats --limit",
        needs_gpu=False,
    ),
    "cpu": Benchmark(
        "Time fits on the CPU beside three libraries, and measure their start-up and memory.",
        "folder tables --parts --sets --threads --repeats --patience",
        needs_gpu=False,
    ),
    "quality": Benchmark(
        "Score each library's defaults on real tables.",
        "folder --sets --libraries",
        needs_gpu=False,
    ),
    "real_tables": Benchmark(
        "Compare test loss with XGBoost's on real tables, and the CPU with the GPU.",
        "tables",
    ),
    "serving": Benchmark(
        "Time predictions and SHAP values, beside XGBoost and CatBoost.",
        "--device",
        needs_gpu=False,
        results_file="serving_{device}.json",
    ),
    "interactions": Benchmark(
        "Time SHAP interaction values, beside XGBoost's.",
        "--device --scale --rounds",
        needs_gpu=False,
        results_file="interactions_{device}.json",
    ),
    "survival": Benchmark(
        "Time a round of Cox and of AFT on five million rows, beside XGBoost.",
        "--device --scale --rounds --repeats --peer-repeats",
        needs_gpu=False,
        results_file="survival_{device}.json",
    ),
    "profile": Benchmark("Show where a round's time goes, kernel by kernel.", "workloads"),
    "ops": Benchmark(
        "Time each op under each tuning config, beside its reference.", "ops --rows --jobs"
    ),
    "plain_functions": Benchmark(
        "Time each plain function on ten million rows, beside PyTorch.", "--scale --jobs"
    ),
    "histograms": Benchmark(
        "Time our two histogram kernels and the rivals in examples, on the root of tall.", "--scale"
    ),
    "query_kernels": Benchmark("Time the kernels of QueryRMSE and QuerySoftMax."),
    "traffic": Benchmark("Count the bytes that workers exchange in a round.", needs_gpu=False),
    "report": Benchmark(
        "Write reports/README.md and its plots from the results.",
        "--folder",
        needs_gpu=False,
        results_file=None,
    ),
}


def _workload(name: str) -> str:
    """In place of `choices`, which Python 3.11 would also apply to the default list."""
    if name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(WORKLOADS)}")
    return name


_CPU_PARTS = ["speed", "defaults", "startup", "memory"]
_CONTENDERS = ["default", "best", "xgboost", "lightgbm", "catboost"]
_REPEATS = dict(type=int, choices=range(1, 10), default=3, metavar="N")
# The arguments of `add_argument` for every option, however many benchmarks take it.
OPTIONS: dict[str, dict[str, Any]] = {
    "workloads": dict(
        nargs="*", type=_workload, default=list(WORKLOADS), metavar="WORKLOAD",
        help=f"any of {', '.join(WORKLOADS)}; by default all",
    ),
    "folder": dict(type=Path, help="a folder of Parquet files, as bench/tables.py describes"),
    "tables": dict(nargs="+", type=Path, help="Parquet files, as bench/tables.py describes"),
    "matrices": dict(nargs="*", type=Path, help="files, as bench/sparse.py describes"),
    "--tables": dict(nargs="+", type=Path, default=[], help="Parquet files to add"),
    "--candidates": dict(type=int, default=64, metavar="N", help="by default %(default)s"),
    "--sample": dict(
        type=int, default=4, metavar="N",
        help="the candidates that are timed one fit after another; by default %(default)s",
    ),
    "--sets": dict(nargs="+", metavar="NAME", help="files' names without .parquet; by default all"),
    "--sweeps": dict(nargs="+", choices=SWEEPS, default=list(SWEEPS), help="by default all"),
    "--libraries": dict(
        nargs="+", choices=LIBRARIES, default=list(LIBRARIES), help="by default all"
    ),
    "--contenders": dict(
        nargs="+", choices=_CONTENDERS, default=_CONTENDERS, help="by default all"
    ),
    "--peer": dict(choices=PEERS, default="xgboost", help="by default %(default)s"),
    "--device": dict(choices=["cpu", "cuda"], default="cpu", help="by default %(default)s"),
    "--scale": dict(type=float, default=1.0, help="the share of the rows; by default all"),
    "--peer-scale": dict(type=float, default=1.0, help="the peer's share of those; by default all"),
    "--rounds": dict(
        type=int, choices=range(20, 5001), default=ROUNDS, metavar="N",
        help="of the long fit; by default %(default)s",
    ),
    "--repeats": _REPEATS | dict(help="timed runs of ours; by default %(default)s"),
    "--peer-repeats": _REPEATS | dict(help="timed runs of the peer's; by default %(default)s"),
    "--limit": dict(
        type=float, default=30, metavar="SECONDS",
        help="stop CatBoost there, and keep its loss from an earlier run with --limit 0",
    ),
    "--parts": dict(nargs="+", choices=_CPU_PARTS, default=_CPU_PARTS, help="by default all"),
    "--threads": dict(
        nargs="+", type=int, default=[1, 2], metavar="N",
        help="by default 1 and 2; default fits take the greatest",
    ),
    "--patience": dict(
        type=float, default=8, metavar="SECONDS",
        help="stop CatBoost there, and estimate the rest of its time; by default %(default)s",
    ),
    "--folder": dict(type=Path, default=REPORTS, help="the one that holds results/"),
    **ops.OPTIONS,
    "--output": dict(type=Path, help="the JSON file to write; by default in reports/results"),
}  # fmt: skip


def parse(arguments: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The chosen benchmark's name, and the keyword arguments for its `run`."""
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    commands = parser.add_subparsers(dest="benchmark", required=True, metavar="BENCHMARK")
    for name, benchmark in BENCHMARKS.items():
        command = commands.add_parser(name, help=benchmark.summary, description=benchmark.summary)
        for option in benchmark.options.split() + (["--output"] if benchmark.results_file else []):
            command.add_argument(option, **OPTIONS[option])
    options = vars(parser.parse_args(arguments))
    if results_file := BENCHMARKS[options["benchmark"]].results_file:
        options["output"] = options["output"] or RESULTS / results_file.format(**options)
    return options.pop("benchmark"), options


def main(arguments: Sequence[str]) -> None:
    """Run the benchmark that the command line's `arguments` name."""
    name, options = parse(arguments)
    needs_gpu = BENCHMARKS[name].needs_gpu or options.get("device") == "cuda"
    if needs_gpu and not torch.cuda.is_available():
        raise SystemExit(f"The benchmark {name} needs a GPU, and torch finds none.")
    # Only now, so that no benchmark needs the packages that another one uses.
    import_module(f"bench.{name}").run(**options)


if __name__ == "__main__":
    main(sys.argv[1:])
