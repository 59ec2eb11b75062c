"""The section on the ways to sum a histogram."""

from pathlib import Path

from bench.report.markup import Results, machine, table, with_spread

_OURS = {"ptx": "Shared memory, by PTX", "portable": "Portable: int8 products, built in words"}


def histograms_section(results: Results, folder: Path) -> str:
    """The Markdown on each method's time for one root, from the fastest to the slowest."""
    times = sorted(results["us"].items(), key=lambda each: each[1]["median"])
    portable = results["us"]["portable"]["median"]

    def describe(name: str, us: dict[str, float]) -> list[str]:
        label = _OURS.get(name, f"[`{name}`](../examples/histograms/{name}.py)")
        return [label, with_spread(us), f"{us['median'] / portable:.2f}"]

    figures = table(
        ["Method", "Microseconds", "Over the portable kernel"], (describe(*each) for each in times)
    )
    return f"""## Rival histograms

The root of tall, {results["rows"]:,} rows of {results["features"]} features. Fits use the PTX on
NVIDIA's cards, and the portable kernel on others. All but the PTX are plain Triton.

{figures}

`python -m bench histograms`. {machine(results)}

A time is the card's, with a cold cache. It includes zeroing the sums, and what a rival does in
PyTorch before or after its kernel. Each method first gave the same sums as `index_add_`."""
