"""The sections on the speed of the histogram trainer."""

from pathlib import Path

from matplotlib.figure import Figure

from bench.report.markup import (
    NAMES,
    Results,
    losses,
    machine,
    pair,
    peak,
    race,
    runs,
    speedup,
    table,
    with_spread,
)
from bench.workloads import WORKLOADS

_OPTION_NOTES = {
    "xgboost": """Both get the same option on medium. Sampling is of rows, and of columns by
tree and by node; 60 of the 90 columns are monotone; early stopping scores 51,500 rows every round.
The quantile's loss is the pinball loss. We follow XGBoost 3.2's rule for its leaves, not 3.4's.""",
    "catboost": """CatBoost has plain boosting, no bootstrap, 254 borders and one Newton step. The
two query losses train on the ranking workload, where our trees are depth-wise.""",
}


def _plot_speedups(cases: Results, title: str, path: Path) -> None:
    figure = Figure(figsize=(7.5, 1.2 + 0.55 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for offset, measure, label in (-0.2, "round_ms", "a round"), (0.2, "fit_seconds", "whole fit"):
        places = [index + offset for index in range(len(cases))]
        speedups = [speedup(case, measure) for case in cases.values()]
        axes.bar_label(axes.barh(places, speedups, 0.38, label=label), fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(cases)), list(cases))
    axes.invert_yaxis()
    axes.set_title(title)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def speed_section(results: Results, folder: Path) -> str:
    peer, cases = NAMES[results["peer"]], results["workloads"]
    _plot_speedups(cases, f"Times faster than {peer} on the same card", folder / "speed.png")
    times = table(
        ["Workload", "Round, ms", peer, "Times faster", "Fit, s", peer, "Times faster"],
        (
            [name, *race(case, "round_ms"), *race(case, "fit_seconds")]
            for name, case in cases.items()
        ),
    )
    quality = table(
        ["Workload", "Table", "Depth", "Test loss", peer, "Difference", "Peak memory, GB"],
        (
            [
                name,
                f"{spec.rows:,} x {spec.features:,}, {spec.task}",
                spec.depth,
                *losses(case),
                peak(case["ours"]),
            ]
            for name, case in cases.items()
            for spec in [WORKLOADS[name]]
        ),
    )
    return f"""## Training speed

![Speed-ups over {peer}](speed.png)

{times}

{quality}

`python -m bench.speed`. {machine(results)} {runs(cases)}

The workloads are synthetic tables in the shapes of public data sets. Both libraries train from host
arrays in one process: 500 rounds, rate 0.1, 256 bins, lambda 1, no sampling. XGBoost gets its
fastest route, a `QuantileDMatrix` built on the GPU. A round's time is the slope between fits of 10
and 500 rounds, after a fit to warm up. The loss is RMSE, log loss or 1 - NDCG@10; in ranking,
`lambdamart` meets `rank:ndcg`. Peak memory is what torch reserved during our fits, tuning included
and the CUDA context not."""


def options_section(results: Results, folder: Path) -> str:
    peer, cases = NAMES[results["peer"]], results["cases"]
    times = table(
        ["Option", "Round, ms", peer, "Times faster", "Test loss", peer, "Difference"],
        ([name, *race(case, "round_ms"), *losses(case)] for name, case in cases.items()),
    )
    return f"""## Options, beside {peer}

{times}

`python -m bench.options --peer {results["peer"]} --rounds {results["rounds"]}`. {machine(results)}
{runs(cases)}

{_OPTION_NOTES[results["peer"]]}"""


def scaling_section(results: Results, folder: Path) -> str:
    figures = table(
        ["Rows", "Round, ms", "Fit, s", "Peak memory, GB"],
        (
            [
                f"{int(n_rows):,}",
                with_spread(size["round_ms"]),
                with_spread(size["fit_seconds"]),
                peak(size),
            ]
            for n_rows, size in results["sizes"].items()
        ),
    )
    return f"""## Scaling in rows

{figures}

`python -m bench.scaling`. {machine(results)}

{results["rounds"]} rounds on the rows of tall, cut short or repeated."""


def real_tables_section(results: Results, folder: Path) -> str:
    figures = table(
        [
            "Table",
            "Numeric columns",
            "Test loss",
            "XGBoost",
            "Difference",
            "CPU file = GPU file",
            "CPU fit, s",
            "XGBoost",
            "Times slower",
        ],
        (
            [
                name,
                "{:,} x {}".format(*case["shape"]),
                *losses(case),
                "yes" if case["same_file"] else "**no**",
                *pair(case, "cpu_seconds"),
                f"{1 / speedup(case, 'cpu_seconds'):.1f}",
            ]
            for name, case in results["tables"].items()
        ),
    )
    return f"""## Real tables, and the CPU

{figures}

`python -m bench.real_tables TABLE.parquet ...`. {machine(results)}

100 rounds of depth 6 at rate 0.1. Losses are of fits on the GPU. On the CPU both libraries use one
thread. The tables are among those credited under [Defaults](#defaults)."""


def startup_section(results: Results, folder: Path) -> str:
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

`python -m bench.startup`. {machine(results)}

100 rounds of depth 8 on 500,000 x 50. A process's clock starts once torch is imported, so it covers
importing TritonBoost, scikit-learn and Triton, and starting CUDA."""
