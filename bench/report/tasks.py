"""The sections on other tables and tasks: sparse, in batches, vector leaves and survival."""

from pathlib import Path

from bench.report.markup import NAMES, Results, machine, table, with_spread


def sparse_section(results: Results, folder: Path) -> str:
    """The Markdown on fits of sparse matrices."""
    rounds = results["tables"]["wide"]["ours"]["rounds"]
    figures = table(
        ["Table", "Library", "Rounds", "Fit, s", "Prediction, s", "Test loss", "On the card, GB",
         "On the host, GB"],
        (
            [name, "TritonBoost" if side == "ours" else "XGBoost", own["rounds"],
             f"{own['fit_seconds']['wall']:#.3g}", f"{own['predict_seconds']['wall']:.3f}",
             f"{own['test_loss']:.4f}", f"{own['device_bytes'] / 1e9:.2f}",
             f"{own['host_bytes'] / 1e9:.2f}"]
            for name, case in results["tables"].items()
            for side, own in case.items()
        ),
    )  # fmt: skip
    return f"""## Sparse matrices

{figures}

`python -m bench sparse newsgroups.npz --device cuda --rounds {rounds}`. {machine(results)}

Each line is one fit of depth 6, in a process of its own, after a fit to warm up. Newsgroups holds
Wu's word counts of Lang's 20 Newsgroups. Wide is 100,000 x 100,000 with 20 entries a row, and there
XGBoost gets only a few rounds. The host's memory is the whole process's peak, CUDA's libraries
included."""


def batches_section(results: Results, folder: Path) -> str:
    """The Markdown on training from batches."""
    figures = table(
        ["Library", "Rows", "Host memory beyond the start, GB", "Passes", "Binning, s",
         "20 rounds, s"],
        (
            [NAMES.get(name, "TritonBoost"), f"{own['rows']:,}",
             f"{own['peak_bytes_beyond_start'] / 1e9:.2f}", own["passes"],
             f"{own['binning_seconds']:.1f}", f"{own['training_seconds']:.1f}"]
            for name, own in results.items()
            if name != "machine"
        ),
    )  # fmt: skip
    share = results["xgboost"]["rows"] / results["tritonboost"]["rows"]
    return f"""## Training from batches

{figures}

`python -m bench batches --device cuda --peer-scale {share:g}`. {machine(results)}

Batches of 250,000 x 28 in float32 come from the host, to `Dataset.from_batches` and to XGBoost's
`DataIter`. Each library has a new process, whose start ends with a tiny fit."""


def vector_leaves_section(results: Results, folder: Path) -> str:
    """The Markdown on vector leaves beside a tree for each class."""
    race = results["classes"]
    strategies = {name: own for name, own in race.items() if isinstance(own, dict)}
    times = table(
        ["`multi_strategy`", "Best test loss", "Rounds to the first one's best", "Fit, s",
         "XGBoost's round, s"],
        (
            [name, f"{own['best_loss']:.4f}", own.get("rounds", "never"),
             f"{own['seconds']:.2f}" if "seconds" in own else "",
             f"{own['xgboost_round_seconds']:.3f}"]
            for name, own in strategies.items()
        ),
    )  # fmt: skip
    losses = table(
        ["Multi-label table", "Library and strategy", "Test loss"],
        (
            [name, way, f"{loss:.4f}"]
            for name in sorted(results.keys() - {"machine", "device", "classes"})
            for way, loss in results[name].items()
        ),
    )
    return f"""## Vector leaves

{times}

The table is {race["rows"]:,} x 50 and synthetic. Its 100 classes depend on the same 16 factors;
where classes share nothing, a tree for each wins. Below, both libraries use their defaults. Yeast
is from Elisseeff and Weston.

{losses}

`python -m bench vector_leaves --device cuda --tables yeast.parquet`. {machine(results)}"""


def survival_section(results: Results, folder: Path) -> str:
    """The Markdown on a round of each survival loss."""
    figures = table(
        ["Loss", "Round, ms", "XGBoost", "Times faster"],
        (
            [name, with_spread(case["round_ms"]), with_spread(case["peer_round_ms"]),
             f"**{case['times_faster']:.1f}**"]
            for name, case in results["cases"].items()
        ),
    )  # fmt: skip
    return f"""## Survival

{figures}

`python -m bench survival --device cuda --rounds {results["rounds"]}`. {machine(results)}

{results["rows"]:,} x 28 at depth 8, with a third of the times censored. XGBoost takes Cox's
gradients on one core, whatever its device."""


def xgboost_module_section(results: Results, folder: Path) -> str:
    """The Markdown on what the translation of XGBoost's interface costs."""
    figures = table(
        ["Way", "Fit, s", "Speed beside the first"],
        (
            [name, with_spread(own["s"]), f"{own['speed']:.0%}"]
            for name, own in results["ways"].items()
        ),
    )
    return f"""## Through `tritonboost.xgboost`

{figures}

`python -m bench xgboost_module --device cuda --rounds {results["rounds"]}`. {machine(results)}

Whole fits of medium from host arrays. The ways take turns."""
