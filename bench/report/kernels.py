"""The sections on single kernels: a round's profile, the roofline and the table of all ops."""

from pathlib import Path

import numpy as np

from bench.report.markup import Results, machine, table
from bench.report.plotting import panels, save
from bench.results import read_results

_LEAST_SHARE = 0.03  # of some workload's round, for a kernel to have its own row


def profile_section(results: Results, folder: Path) -> str:
    """The Markdown on each kernel's microseconds in a round of each workload."""
    profiles = results["workloads"]
    times = [{name: time for name, (_, time) in own.items()} for own in profiles.values()]
    shown = dict.fromkeys(
        name for own in times for name in own if own[name] >= _LEAST_SHARE * sum(own.values())
    )
    rows = {
        name.removesuffix("_kernel").strip("_"): [own.get(name, 0) for own in times]
        for name in shown
    }
    rows["others"] = [sum(own[name] for name in own if name not in shown) for own in times]
    rows["all"] = [sum(own.values()) for own in times]
    figures = table(
        ["Kernel", *profiles],
        ([name, *(f"{time:,.0f}" if time else "" for time in row)] for name, row in rows.items()),
    )
    return f"""## Where a round goes

{figures}

`python -m bench profile {" ".join(profiles)}`. {machine(results)}

Microseconds in a mean round, over {results["rounds"]} rounds from round {results["first_round"]}.
"torch" is zeroing and copying. `round_by_guess` computes the gradients as well."""


def _times(measured: Results) -> list[float]:
    """Of each config of the kernel that NVIDIA's cards get."""
    configs = (each for each in measured["configs"] if each.get("shared", True))
    return [each["us"]["median"] for each in configs]


def _bandwidth(measured: Results) -> float:
    return measured["n_bytes"] / min(_times(measured)) * 1e6


def _is_flat(measured: Results) -> bool:
    return max(_times(measured)) < 1.05 * min(_times(measured))


def _plot_roofline(sweep: Results, tall: Results, path: Path) -> None:
    figure, (axes,) = panels(1, 1, (9, 5))
    points = [each for sizes in sweep["ops"].values() for each in sizes.values()]
    launch_us = min(min(_times(each)) for each in points)
    points = [each for each in points if each["n_bytes"]]
    sizes = np.geomspace(min(each["n_bytes"] for each in points), 1e9, 200)
    roof = np.minimum(sizes / launch_us * 1e6, sweep["copy_rate"])
    axes.plot(sizes, roof / 1e9, color="black", label="the shortest launch, then the copy rate")
    axes.scatter(
        [each["n_bytes"] for each in points], [_bandwidth(each) / 1e9 for each in points], s=9,
        color="0.65", label="each op at each size",
    )  # fmt: skip
    for (op, by_size), marker in zip(tall["ops"].items(), "osD^vP*X", strict=False):
        (measured,) = by_size.values()
        axes.plot(measured["n_bytes"], _bandwidth(measured) / 1e9, marker, label=f"{op}, on tall")
    axes.set(xscale="log", yscale="log", xlabel="Bytes that must move", ylabel="GB/s reached")
    figure.legend(loc="outside right center", frameon=False)
    save(figure, path)


def _op_table(results: Results) -> str:
    def describe(op: str, measured: Results) -> list[str]:
        times, torch_us, n_bytes = _times(measured), measured.get("torch_us"), measured["n_bytes"]
        return [
            op, f"{min(times):,.1f}", f"{max(times):,.1f}",
            f"{torch_us['median']:,.0f}" if torch_us else "",
            f"{n_bytes / 1e6:,.1f}" if n_bytes else "",
            f"{_bandwidth(measured) / results['copy_rate']:.0%}" if n_bytes else "",
        ]  # fmt: skip

    return table(
        ["Op", "Best config, us", "Worst", "PyTorch", "MB", "Share of the copy rate"],
        (describe(op, by_size[max(by_size, key=int)]) for op, by_size in results["ops"].items()),
    )


def ops_section(results: Results, folder: Path) -> str:
    """The Markdown on single ops, with ops_tall.json. It also draws roofline.png in `folder`."""
    tall = read_results(folder, "ops_tall")
    _plot_roofline(results, tall, folder / "roofline.png")
    flat = [op for op, by_size in results["ops"].items() if all(map(_is_flat, by_size.values()))]
    (root,) = tall["ops"]["build_histograms"].values()
    unpadded = _bandwidth(root) / tall["copy_rate"] * (28 + 4) / (32 + 4)
    n_tall = max(map(int, tall["ops"]["build_histograms"]))
    n_most = max(map(int, results["ops"]["build_histograms"]))
    return f"""## Kernels

![The roofline](roofline.png)

Each op gets the timed case of its `cases.py`, is checked against its reference, and is timed
with a cold cache, launch included. The roof is memory's, since the sums are of integers: the card
copies {results["copy_rate"] / 1e12:.2f} TB/s, reads and writes together.

### The ops of a round, at the size of tall

{_op_table(tall)}

`python -m bench ops OP ... --rows {n_tall} --output reports/results/ops_tall.json`.
The histogram is the root's, and its bytes include the padding of 28 features to 32; without it
the share is {unpadded:.0%}. Sifting is of the second level, and partitioning of the first. The walk
reads whole sectors of many columns for the one byte that it counts.

### Every op, on {n_most:,} rows

{_op_table(results)}

`python -m bench ops`. {machine(results)}

`results/ops.json` has the other sizes and every config. Ops without bytes work on a few nodes.
Those on pairs compute far more than they read, so their share says little.
In {len(flat)} of the {len(results["ops"])} ops the configs are within 5% of each other at every
size. `python -m tritonboost_kernels bench` also sweeps features, nodes and skew."""
