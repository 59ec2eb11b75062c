"""List, check and time the plain functions and the ops, or variants of them."""

import argparse
import inspect
import json
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tritonboost_kernels.interpreter import is_interpreting, use_interpreter
from tritonboost_kernels.records import MAX_FEATURES, MAX_ROWS
from tritonboost_kernels.registry import Function, Op, all_functions, all_ops, find_replaced
from tritonboost_kernels.variants import load_variants

Subjects = dict[Op, dict[str, Function]]  # each with its variants, by their files

_SWEEPS: dict[str, list[Any]] = {
    "rows": [100_000, 1_000_000, 10_000_000],
    "features": [4, 28, 100],
    "nodes": [1, 8, 64],
    "skew": [0.0, 0.5, 0.99],
}
_LEAST_ROWS = 1000  # so that the trees of the cases have several levels
_RACING_ROWS = 200_000  # enough for programs to run at once, and so for races to show


def print_list() -> None:
    """Print each plain function and op with the first line of its docstring."""
    lines = []
    for title, found in ("Plain functions", all_functions()), ("Ops", all_ops()):
        lines.append(f"{title}:")
        for op in found.values():
            summary = (inspect.getdoc(op.reference) or "").partition("\n")[0]
            lines.append(f"  {op.name:<24} {summary}")
    print("\n".join(lines))


def check(subjects: Subjects, output: Path | None) -> int:
    """Check each subject's variants, or else its kernels. Returns the number that failed."""
    from tritonboost_kernels.testing import DEVICE, check_op, checked

    results = []
    for op, variants in subjects.items():
        contenders: dict[str, Function | None] = {**variants} or {"ours": None}
        for label, variant in contenders.items():
            try:
                check_op(op, variant)
                if DEVICE == "cuda":
                    op.cases.build(op.cases.timed, rows=_RACING_ROWS).run(checked(op, variant))
                failure = None
            except Exception as error:  # the report is to hold every failure
                failure = f"{type(error).__name__}: {error}"
            verdict = f"FAILED\n  {failure}" if failure else "ok"
            print(f"{op.name} ({op.kind}), {label}: {verdict}", flush=True)
            results.append({"name": op.name, "kind": op.kind, "of": label, "failure": failure})
            _write(output, checks=results)
    n_failed = sum(each["failure"] is not None for each in results)
    print(f"{len(results) - n_failed} passed and {n_failed} failed, {_say_where()}.")
    return n_failed


def bench(
    subjects: Subjects, sweeps: dict[str, list[Any]], output: Path | None, plot: Path | None
) -> int:
    """Check and time each subject at each size. Returns the number of failures."""
    from tritonboost_kernels import benchmark
    from tritonboost_kernels.testing import DEVICE
    from tritonboost_kernels.timing import copy_rate

    if DEVICE == "cpu":
        print("These times are the interpreter's, and say nothing of a GPU's.")
        rate, n_rows = None, _LEAST_ROWS
    else:
        rate, n_rows, sweeps = copy_rate(), 1_000_000, sweeps or _SWEEPS
    points, failures = [], []
    for op, variants in subjects.items():
        for axis, size in benchmark.list_sizes(op, sweeps, n_rows):
            shown = [each for each in size._fields if each in op.cases.axes]
            title = ", ".join([op.name, *(f"{each} {getattr(size, each):,}" for each in shown)])
            try:
                call, point = benchmark.prepare_point(op, **size._asdict())
                point |= benchmark.time_point(op, call, variants)
            except Exception as error:  # such as lack of memory, at one size of many
                failures.append(f"{title}: FAILED: {type(error).__name__}: {error}")
                print(failures[-1], flush=True)
            else:
                print(f"{title}: {benchmark.describe_point(point, rate)}", flush=True)
                place = {"name": op.name, "kind": op.kind, "axis": axis, "size": size._asdict()}
                points.append(place | point)
            _write(output, copy_rate=rate, points=points, failures=failures)
    if plot and points:
        benchmark.plot_points(points, str(plot), f"Times {_say_where()}")
    return len(failures) + sum(len(each.get("failures", ())) for each in points)


def choose_subjects(names: Sequence[str], files: Sequence[Path], with_ops: bool) -> Subjects:
    """Those that are named, else those that the files have variants of, else all."""
    variants: Subjects = {}
    for file in files:
        found = load_variants(file)
        if names and not found.keys() & set(names):
            raise ValueError(f"{file} has no variant of {' or '.join(names)}.")
        for name, function in found.items():
            variants.setdefault(find_replaced(name), {})[str(file)] = function
    if names:
        return {op: variants.get(op, {}) for op in map(find_replaced, names)}
    everything = [*all_functions().values(), *(all_ops().values() if with_ops else ())]
    return variants or {op: {} for op in everything}


def make_parser() -> argparse.ArgumentParser:
    """The parser of all three commands."""
    parser = argparse.ArgumentParser("python -m tritonboost_kernels", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("list", help="name the plain functions and the ops")
    checking = commands.add_parser(
        "check", help="compare kernels with their references, under every config; by default all"
    )
    timing = commands.add_parser(
        "bench", help="check and time, beside plain PyTorch; by default the plain functions"
    )
    for add in checking.add_argument, timing.add_argument:
        add("names", nargs="*", metavar="OP", help="a plain function or an op")
        add(
            "--variant", nargs="+", action="extend", default=[], type=Path, metavar="FILE",
            help="Python files with functions that are named as plain functions or ops",
        )  # fmt: skip
        add("--output", type=_new_file, metavar="FILE", help="write the results there as JSON")
    add = timing.add_argument
    add("--plot", type=_new_file, metavar="FILE", help="draw the times there; needs matplotlib")
    add("--rows", nargs="+", type=_between(int, _LEAST_ROWS, MAX_ROWS))
    add("--features", nargs="+", type=_between(int, 1, MAX_FEATURES))
    add("--nodes", nargs="+", type=_between(int, 1, MAX_ROWS))
    add("--skew", nargs="+", type=_between(float, 0, 1), help="the share in one bin or query")
    return parser


def main(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status: 1 if anything failed."""
    parser = make_parser()
    given = parser.parse_args(arguments)
    if given.command == "list":
        print_list()
        return 0
    for package in ["triton", *["matplotlib"] * bool(getattr(given, "plot", None))]:
        if find_spec(package) is None:
            parser.error(f"that needs {package}, which is not installed: pip install {package}")
    import torch

    if is_interpreting() or not torch.cuda.is_available():
        use_interpreter()
    try:
        subjects = choose_subjects(given.names, given.variant, given.command == "check")
    except ValueError as error:
        parser.error(str(error))
    if given.command == "check":
        return int(check(subjects, given.output) > 0)
    sweeps = {axis: values for axis in _SWEEPS if (values := getattr(given, axis))}
    return int(bench(subjects, sweeps, given.output, given.plot) > 0)


def _between(kind: type, least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return value

    return number


def _new_file(text: str) -> Path:
    if (path := Path(text)).is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is a folder, or is in none that exists")
    return path


def _say_where() -> str:
    from tritonboost_kernels.timing import describe_machine

    card = describe_machine()["card"]
    return f"on {card}" if card else "in the interpreter"


def _write(output: Path | None, **results: Any) -> None:
    """After every step, since a kernel's fault may end the process."""
    from tritonboost_kernels.timing import describe_machine

    if output:
        output.write_text(json.dumps({"machine": describe_machine(), **results}, indent=1) + "\n")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
