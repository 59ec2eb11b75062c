"""The sections on exact splits, query losses and several workers."""

from pathlib import Path

from bench.report.markup import Results, losses, machine, pair, race, runs, table, with_spread
from bench.results import read_results

# Assumed, not measured: what cards joined by NVLink might reach.
_LINK_BYTES_PER_MS = 300e6
_HOP_MS = 0.002
_CARDS = (2, 4, 8)


def exact_section(results: Results, folder: Path) -> str:
    """The Markdown on exact splits, beside XGBoost's and beside our histograms."""
    beside_peer = table(
        ["Workload", "Rounds", "Round, ms", "XGBoost", "Times faster", "Test loss", "XGBoost",
         "Difference", "Peak bytes a value"],
        (
            [name, case["rounds"], *race(case, "round_ms"), *losses(case),
             f"{case['peak_allocated'] / case['n_values']:.1f}"]
            for name, case in results["beside_peer"].items()
        ),
    )  # fmt: skip
    beside_histograms = table(
        ["Table", "Exact round, ms", "Histograms", "Test loss", "Histograms", "Difference"],
        (
            [name, *pair(case, "round_ms"), *losses(case)]
            for name, case in results["beside_histograms"].items()
        ),
    )
    return f"""## Exact splits

{beside_peer}

XGBoost's `exact` has no GPU version, and gets every CPU core, so medium gets only a few rounds. The
next table has the steadier time of ours. The peak is of the fit's arrays,
without the allocator's spare room. Beside our own histograms, after {results["rounds"]} rounds:

{beside_histograms}

`python -m bench exact`. {machine(results)} {runs(results["beside_peer"])}

Regimes was built to favour exact splits: in 500,000 rows the target jumps 2,000 times along one
column, more often than 256 bins can tell apart. Only on such a table have we seen them pay."""


def query_kernels_section(results: Results, folder: Path) -> str:
    """The Markdown on the speed of the kernels of QueryRMSE and QuerySoftMax."""
    at_copy_rate = results["n_bytes"] / results["copy_rate"] * 1e6
    times = table(
        ["Queries", "Loss", "Microseconds", "Share of the copy rate"],
        (
            [queries, loss, with_spread(time), f"{at_copy_rate / time['median']:.0%}"]
            for queries, by_loss in results["cases"].items()
            for loss, time in by_loss.items()
        ),
    )
    return f"""## Query kernels

{times}

`python -m bench query_kernels`. {machine(results)}

Gradients and hessians for the ranking workload's rows, cut into queries in three ways, with a cold
cache. They must move {results["n_bytes"] / 1e6:.0f} MB, and the card copies
{results["copy_rate"] / 1e12:.2f} TB/s."""


def _project(traffic: dict[str, int], round_ms: float, n_cards: int) -> float:
    """The speed-up on a ring, where an all-reduce goes round twice and a reduce-scatter once."""
    n_bytes = 2 * traffic["all_reduce_bytes"] + traffic.get("reduce_scatter_bytes", 0)
    sending = n_bytes * (n_cards - 1) / n_cards / _LINK_BYTES_PER_MS
    waiting = traffic["collectives"] * 2 * (n_cards - 1) * _HOP_MS
    return round_ms / (round_ms / n_cards + sending + waiting)


def traffic_section(results: Results, folder: Path) -> str:
    """The Markdown on several GPUs, projected from the counted bytes and speed_catboost.json."""
    alone = read_results(folder, "speed_catboost")["workloads"]
    figures = table(
        ["Workload", "Collectives", "All-reduced, MB", "Reduce-scattered, MB",
         *(f"Projected, {n_cards} cards" for n_cards in _CARDS)],
        (
            [
                name, traffic["collectives"], f"{traffic['all_reduce_bytes'] / 1e6:.2f}",
                f"{traffic.get('reduce_scatter_bytes', 0) / 1e6:.0f}",
                *(
                    f"{_project(traffic, alone[name]['ours']['round_ms']['median'], n_cards):.2f}"
                    for n_cards in _CARDS
                ),
            ]
            for name, traffic in results["workloads"].items()
        ),
    )  # fmt: skip
    return f"""## Several GPUs: a projection

**No run on several cards was made.** The bytes that a worker hands to collectives in a round are
counted. The speed-ups over one card are projected from them.

{figures}

`python -m bench traffic`. {machine(results)}

A round's traffic does not depend on the rows, so it is counted on {results["n_rows"]:,}.
Ranking is under `query_rmse`. The projection assumes that a round's time divides evenly among the
cards, which flatters it, and a ring of {_LINK_BYTES_PER_MS / 1e6:.0f} GB/s and
{_HOP_MS * 1000:.0f} microseconds a hop. Below 1, more cards are slower: they are for tables that
outgrow one."""
