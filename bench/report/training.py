"""The sections on the trainer's options, scaling, memory and start-up, and on real tables."""

from pathlib import Path

from bench.report.markup import (
    Results,
    losses,
    machine,
    peak,
    race,
    runs,
    table,
    with_spread,
)
from bench.report.plotting import label_plainly, panels, save

_SWEEPS = {"rows": "Rows of tall", "features": "Features of wide", "depth": "Depth, on medium"}


def options_section(results: Results, folder: Path) -> str:
    """The Markdown on a round's time under each training option, beside XGBoost."""
    cases = results["cases"]
    times = table(
        ["Option", "Round, ms", "XGBoost", "Times faster", "Test loss", "XGBoost", "Difference"],
        ([name, *race(case, "round_ms"), *losses(case)] for name, case in cases.items()),
    )
    return f"""## Options, beside XGBoost

{times}

`python -m bench options --rounds {results["rounds"]}`. {machine(results)} {runs(cases)}

Both get the same option on medium. Sampling is of rows, and of columns by tree and by node; 60 of
the 90 columns are monotone; early stopping scores 51,500 rows every round. The quantile's loss is
the pinball loss. We follow XGBoost 3.2's rule for its leaves, not 3.4's."""


def _plot_sweeps(sweeps: Results, path: Path) -> None:
    figure, three = panels(1, 3, (10, 3.2))
    for axes, (name, label) in zip(three, _SWEEPS.items(), strict=True):
        times = [each["round_ms"]["median"] for each in sweeps[name].values()]
        axes.plot([int(size) for size in sweeps[name]], times, ".-")
        axes.set(xlabel=label, xscale="linear" if name == "depth" else "log", yscale="log")
        label_plainly(axes.yaxis)
    three[0].set_ylabel("Milliseconds a round")
    save(figure, path)


def scaling_section(results: Results, folder: Path) -> str:
    """The Markdown on time and memory by size. It also draws scaling.png in `folder`."""
    sweeps = results["sweeps"]
    _plot_sweeps(sweeps, folder / "scaling.png")
    sizes = table(
        ["Sweep", "Size", "Round, ms", "Fit, s", "Peak memory, GB"],
        (
            [label, f"{int(size):,}", with_spread(own["round_ms"]), with_spread(own["fit_seconds"]),
             peak(own)]
            for name, label in _SWEEPS.items()
            for size, own in sweeps[name].items()
        ),
    )  # fmt: skip
    rounds = {name: own["round_ms"] for name, own in sweeps["values"].items()}
    values = table(
        ["Table", "Round, ms", "Beside the plain one"],
        (
            [name, with_spread(own), f"{own['median'] / plain['median'] - 1:+.0%}"]
            for name, own in rounds.items()
            for plain in [rounds[name.partition(",")[0] + ", plain"]]
        ),
    )  # fmt: skip
    return f"""## Scaling

![A round's time by rows, features and depth](scaling.png)

{sizes}

{values}

`python -m bench scaling`. {machine(results)}

{results["rounds"]} rounds. Tall's rows are cut short or repeated. In a skewed table 99% of the
values, chosen at random, are 0. That also makes splits lopsided, which leaves fewer rows to sum."""


def memory_section(results: Results, folder: Path) -> str:
    """The Markdown on `ctr_memory_limit`, and on the memory that many fits leave behind."""
    limits = table(
        ["`ctr_memory_limit`, MB", "Peak, MB", "Fit, s"],
        (
            [f"{fit['limit'] / 1e6:.0f}" if fit["limit"] else "unset",
             f"{fit['peak_bytes'] / 1e6:,.0f}", f"{fit['fit_seconds']:.2f}"]
            for fit in results["fits"]
        ),
    )  # fmt: skip
    many = results["many"]
    kinds = {
        "allocated": "Held by tensors",
        "cached": "With the free blocks that torch keeps",
        "reserved": "After `torch.cuda.empty_cache()`",
        "on_card": "Then on the whole card, with the context and the kernels' code",
    }
    left = table(
        ["Device memory, MB", "Before", f"After {many['n_fits']} fits"],
        (
            [label, *(f"{many[when][kind] / 1e6:,.1f}" for when in ("before", "after"))]
            for kind, label in kinds.items()
        ),
    )
    return f"""## Memory

{limits}

The categorical workload. The peak is what was allocated beyond the table and the finished
statistics while keys were counted.
The fits wrote {"the same file" if results["same_file"] else "**different files**"}.

{left}

One process fits and predicts every workload under every growth policy, at random rows, features and
depths. "Before" follows one fit of each kind.

`python -m bench memory`. {machine(results)}"""


def real_tables_section(results: Results, folder: Path) -> str:
    """The Markdown on test loss on real tables, beside XGBoost."""
    figures = table(
        [
            "Table",
            "Numeric columns",
            "Test loss",
            "XGBoost",
            "Difference",
            "CPU file = GPU file",
        ],
        (
            [
                name,
                "{:,} x {}".format(*case["shape"]),
                *losses(case),
                "yes" if case["same_file"] else "**no**",
            ]
            for name, case in results["tables"].items()
        ),
    )
    return f"""## Real tables

{figures}

`python -m bench real_tables TABLE.parquet ...`. {machine(results)}

100 rounds of depth 6 at rate 0.1. Losses are of fits on the GPU. The tables are among those
credited under [Defaults](#defaults)."""


def search_section(results: Results, folder: Path) -> str:
    """The Markdown on the time of a cross-validated search."""
    device = "cuda" if results["machine"]["card"] else "cpu"
    figures = table(
        [
            "Table", "`SearchCV`, s", "Its first call, s", "XGBoost / ours",
            "Ours in turn / ours", "Five folds / one fit", "Peak, MB",
        ],
        (
            [
                name, f"{case['search_s']:.2f}", f"{case['first_search_s']:.2f}",
                f"{case['xgboost_s'] / case['search_s']:.1f}",
                f"{case['in_turn_s'] / case['search_s']:.1f}",
                f"{case['five_folds_s'] / case['one_fit_s']:.1f}",
                f"{case['peak_mb']:.0f}" if "peak_mb" in case else "",
            ]
            for name, case in results["tables"].items()
        ),
    )  # fmt: skip
    return f"""## A search on a {"GPU" if device == "cuda" else "CPU"}

{figures}

`python -m bench search --device {device}`. {machine(results)}

{results["candidates"]} random candidates by 5 folds, of {results["rounds"]} rounds each, from the
table on the host to the last test score. XGBoost builds each fold's matrices once. It and our fits
in turn are timed on {results["sampled"]} of the candidates, drawn at random, and scaled to all.
The first call includes whatever the process had yet to compile and tune."""


def refit_section(results: Results, folder: Path) -> str:
    """The Markdown on the time that a second fit on a Dataset takes before its first round."""
    figures = table(
        ["Workload", "Before the first round, ms"],
        ([name, with_spread(case["ms"])] for name, case in results["workloads"].items()),
    )
    return f"""## A second fit on a Dataset

{figures}

`python -m bench refit`. {machine(results)}

From the call of `fit` until the GPU is ready for the first round, for a new estimator on a
`Dataset` that has been fitted once. Capturing a round's graph comes later, and is not counted.
Categories' statistics and combinations are found anew for each fit."""


def startup_section(results: Results, folder: Path) -> str:
    """The Markdown on the time of a process's first fit."""
    cold, new_shape = results["empty_caches"], results["new_shape"]
    figures = table(
        ["Fit", "Seconds", "Kernels compiled"],
        [
            ["The first, with empty caches", f"{cold['seconds']:.1f}", cold["compiled"]],
            ["Then other rows and depth", f"{new_shape['seconds']:.2f}", new_shape["compiled"]],
            ["The first of a later process", with_spread(results["later_process_seconds"]), ""],
        ],
    )
    return f"""## Start-up

{figures}

`python -m bench startup`. {machine(results)}

100 rounds of depth 8 on 500,000 x 50. A process's clock starts once torch is imported, so it covers
importing TritonBoost, scikit-learn and Triton, and starting CUDA. Python's bytecode is compiled
beforehand, as installing does."""
