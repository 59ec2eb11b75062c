"""The section on training on a CPU."""

from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from bench.report.markup import NAMES, Results, machine, table, with_spread


def _speed(cases: list[Results]) -> str:
    def against(case: Results, measure: str) -> list[str]:
        ours, *peers = (case[each][measure] for each in ("tritonboost", "xgboost", "lightgbm"))
        return [with_spread(ours), *(f"{each['median'] / ours['median']:.1f}" for each in peers)]

    def row(case: Results) -> list[object]:
        loss = case["tritonboost"]["test_loss"] / case["xgboost"]["test_loss"] - 1
        name = "{}, {:,} x {}".format(case["name"], *case["shape"])
        settings = case["rounds"], case["depth"], case["threads"]
        times = *against(case, "fit_seconds"), *against(case, "round_ms")
        return [name, *settings, *times, f"{loss:+.2%}"]

    faster = ["Times faster than XGBoost", "than LightGBM"]
    header = ["Table", "Rounds", "Depth", "Threads", "Fit, s", *faster, "Round, ms", *faster]
    return f"""{table([*header, "Test loss beside XGBoost's"], map(row, cases))}

A fit is the binning of a float32 array and then the rounds, at rate 0.1 with 256 bins. Categories
are plain codes for all three. LightGBM may fill its depth, under XGBoost's penalties."""


def _default_fits(sets: Results) -> str:
    ratios = {
        name: each["peer"]["seconds"] / each["ours"]["seconds"] for name, each in sets.items()
    }
    rows = [
        [name, "{:,} x {}".format(*case["shape"]), case["threads"], case["ours"]["rounds_run"],
         f"{case['ours']['seconds']:.2f}", f"{case['peer']['seconds']:.1f}",
         case["peer"]["rounds_run"], f"**{ratios[name]:.1f}**"]
        for name, case in sets.items()
    ]  # fmt: skip
    mean = ["Geometric mean", *[""] * 6, f"**{geometric_mean(ratios.values()):.1f}**"]
    header = ["Set", "Training table", "Threads", "Rounds", "Default fit, s", "CatBoost, s"]
    return f"""{table([*header, "Its rounds that ran", "Times faster"], [*rows, mean])}

Each is one run. CatBoost's default is 1,000 rounds. Where fewer ran, it was stopped, and its time
is an estimate: the rest count at the pace of those that ran."""


def _startup(times: Results) -> str:
    fits = {"numbers": "A small fit of numbers", "categories": "That, and one with categories"}
    rows = (
        [label, f"{times['first'][key]:.1f}", with_spread(times["later"][key])]
        for key, label in fits.items()
    )
    header = ["Seconds after importing scikit-learn", "First process, compiling", "A later process"]
    return table(header, rows)


def _memory(libraries: Results) -> str:
    def row(name: str, sizes: Results) -> list[str]:
        loaded, peak = sizes["loaded"], sizes["peak"]
        figures = sizes["imported"], loaded, peak, peak - loaded, peak - sizes["files"]
        return [NAMES.get(name, "TritonBoost"), *(f"{each / 1e6:.0f}" for each in figures)]

    header = [
        "Resident MB", "With the table", "After a tiny fit", "Peak", "The fit's own",
        "Peak without mapped files",
    ]  # fmt: skip
    return f"""{table(header, (row(*each) for each in libraries.items()))}

That is a new process which fits a tenth of tall. A tiny fit loads the library's code, which for us
includes Numba and LLVM, so our peak is the higher one. Mapped files, of which LLVM's is the
largest, are shared by all processes that use them."""


def cpu_section(results: Results, folder: Path) -> str:
    """The Markdown on the speed, start-up and memory of fits on a CPU."""
    parts: dict[str, Callable[[Any], str]]
    parts = {"speed": _speed, "defaults": _default_fits, "startup": _startup, "memory": _memory}
    figures = "\n\n".join(write(results[key]) for key, write in parts.items() if key in results)
    return f"""## Training on a CPU

{figures}

`python -m bench cpu FOLDER TABLE.parquet ...`. {machine(results)}"""


def many_threads_section(results: Results, folder: Path) -> str:
    """The Markdown on the speed of fits on a larger processor."""
    options = f"--parts speed --threads {results['speed'][0]['threads']}"
    options += " --output reports/results/cpu_many_threads.json"
    return f"""### With many threads

{_speed(results["speed"])}

`python -m bench cpu FOLDER TABLE.parquet ... {options}`. {machine(results)}"""
