"""The section on the plain functions, beside PyTorch."""

from pathlib import Path

from bench.report.markup import Results, machine, table, with_spread

_AIM = 3  # times faster than PyTorch


def plain_functions_section(results: Results, folder: Path) -> str:
    """The Markdown on each plain function's time. It names those that miss the aim."""
    points = results["functions"]
    ratios = {
        label: own["torch_us"]["median"] / own["us"]["median"]
        for label, own in points.items()
        if "torch_us" in own
    }

    def describe(label: str, own: Results) -> list[str]:
        rival = (
            [with_spread(own["torch_us"]), f"**{ratios[label]:.2f}**"] if label in ratios else []
        )
        share = own["n_bytes"] / own["us"]["median"] * 1e6 / results["copy_rate"]
        return [label, with_spread(own["us"]), *(rival or ["", ""]), f"{share:.0%}"]

    figures = table(
        ["Function", "Ours, us", "PyTorch, us", "Times faster", "Share of the copy rate"],
        (describe(*each) for each in points.items()),
    )
    misses = "; ".join(label for label, ratio in ratios.items() if ratio < _AIM)
    verdict = f"**These miss it: {misses}.**" if misses else "All that have a rival reach it."
    return f"""## Plain functions

The aim is {_AIM} times faster than the natural PyTorch version, on {results["rows"]:,} rows.
{verdict}

{figures}

`python -m bench plain_functions`. {machine(results)}

A time is all that the caller waits, with a cold cache: Python, allocation, launches and our checks
of the arguments, which the rivals do not make. So a short call measures the host as much as the
card. `best_splits` reads no rows: it gets the histograms of 64 nodes and 28 features. Its rival
returns each node's feature, boundary, gain and left sums, but tries no missing values.
`split_to_node` has no natural PyTorch version. The inputs and the rivals are in
`kernels/tritonboost_kernels/plain/cases.py`."""
