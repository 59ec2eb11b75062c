"""Check an op or a plain function at some size, and time it beside its rivals.

The result at one size is a *point*: a dictionary that JSON can hold.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import median_low
from typing import Any

import numpy as np

from tritonboost_kernels.cases import Call, Size
from tritonboost_kernels.registry import Function, Op, PlainFunction
from tritonboost_kernels.testing import (
    DEVICE,
    HAS_PTX,
    check_call,
    check_in_torch,
    checked,
    to_device,
    under_configs,
)
from tritonboost_kernels.timing import time_call, time_cold

Point = dict[str, Any]


def list_sizes(
    op: Op, sweeps: Mapping[str, Sequence[Any]], n_rows: int
) -> Iterator[tuple[str, Size]]:
    """Each swept field of `Size` that means something to `op`, with each size along it.

    The other fields are the timed case's, with the middle one of the swept rows, or `n_rows`.
    """
    timed = {name: value for name, value in op.cases.timed.settings.items() if name in Size._fields}
    base = timed | {"rows": median_low(sweeps.get("rows", [n_rows]))}
    axes = [axis for axis in sweeps if axis in op.cases.axes]
    if not axes:
        yield "rows", Size(**base)
    for axis in axes:
        yield from ((axis, Size(**base | {axis: value})) for value in sweeps[axis])


def prepare_point(op: Op, **size: float) -> tuple[Call, Point]:
    """A call on which the kernels are right, and what can be measured without a quiet GPU."""
    call, reference = op.cases.build(op.cases.timed, **size), op.reference
    call.map(np.copy).run(checked(op))
    done, start = call.map(np.copy), time.perf_counter()
    done.result = done.run(reference)
    reference_us = 1e6 * (time.perf_counter() - start)
    if op.cases.in_torch:
        check_in_torch(op, call, done)
    n_bytes = op.cases.bytes_moved(call.named(op)) if op.cases.bytes_moved else None
    return call, {"reference_us": reference_us, "n_bytes": n_bytes}


def time_point(op: Op, call: Call, variants: Mapping[str, Function] | None = None) -> Point:
    """The times of the kernel, of its rival in torch, and of `variants`, which are checked first.

    An op is timed on the GPU's clock, under each config and set of options. A plain function is
    timed as its caller sees it: tuned, and with its preparation.
    """
    live = call.map(to_device)
    arrays, saved = live.arrays(op), call.map(to_device).arrays(op)
    is_plain = isinstance(op, PlainFunction)

    def restore() -> None:
        """Many ops work in place, and a second run would meet another state."""
        for path, array in arrays.items():
            array.copy_(saved[path])

    timer = partial(time_call if is_plain or DEVICE == "cpu" else time_cold, prepare=restore)
    point: Point = {"configs": [{"us": timer(partial(live.run, op.kernel))}] if is_plain else []}
    for options in [] if is_plain else op.cases.list_options(HAS_PTX):
        for trial in under_configs(partial(timer, partial(live.run, op.kernel, **options))):
            settings = {kernel: _describe(config) for kernel, config in trial.configs.items()}
            point["configs"].append({**options, "settings": settings, "us": trial.result})
    if rival := op.cases.in_torch:
        point["torch_us"] = timer(partial(rival.run, live.named(op)))
    for label, variant in (variants or {}).items():
        restore()
        try:
            check_call(op, variant, live)
            point.setdefault("variants_us", {})[label] = timer(partial(live.run, variant))
        except Exception as error:  # the other variants are still worth timing
            point.setdefault("failures", {})[label] = f"{type(error).__name__}: {error}"
    return point


def list_times(point: Point) -> dict[str, float]:
    """The median microseconds of each contender. Ours are those of the best config."""
    times: dict[str, float] = {}
    for each in point["configs"]:
        options = (f"{key}={value}" for key, value in each.items() if key not in ("settings", "us"))
        label = " ".join(["ours", *options])
        times[label] = min(each["us"]["median"], times.get(label, np.inf))
    others = {"PyTorch": point["torch_us"]} if "torch_us" in point else {}
    others |= point.get("variants_us", {})
    return times | {label: each["median"] for label, each in others.items()}


def describe_point(point: Point, rate: float | None) -> str:
    """One line on a point. `rate` is a copy's, in bytes a second."""
    parts = []
    for label, us in list_times(point).items():
        has_share = point["n_bytes"] and rate
        share = f" ({point['n_bytes'] / us * 1e6 / rate:.0%} of the copy rate)" if has_share else ""
        parts.append(f"{label} {us:,.1f} us{share}")
    failures = (f"{label} FAILED: {why}" for label, why in point.get("failures", {}).items())
    return "; ".join([*parts, f"NumPy {point['reference_us']:,.0f} us", *failures])


def plot_points(points: Sequence[Point], path: str, title: str) -> None:
    """Draw each contender's time, in a panel for each op and swept field of `Size`."""
    from matplotlib.figure import Figure  # optional, and slow to import

    names = list(dict.fromkeys((each["name"], each["kind"]) for each in points))
    axes = list(dict.fromkeys(each["axis"] for each in points))
    figure = Figure((4 * len(axes) + 1, 3 * len(names) + 0.5), layout="constrained")
    figure.suptitle(title)
    colours: dict[str, str] = {}
    for index, (name, axis) in enumerate((name, axis) for name in names for axis in axes):
        lines: dict[str, list[tuple[float, float]]] = {}
        for point in points:
            if ((point["name"], point["kind"]), point["axis"]) == (name, axis):
                for label, us in list_times(point).items():
                    lines.setdefault(label, []).append((point["size"][axis], us))
        if not lines:
            continue
        panel = figure.add_subplot(len(names), len(axes), index + 1)
        for label, line in lines.items():
            colour = colours.setdefault(label, f"C{len(colours)}")
            panel.plot(*zip(*sorted(line), strict=True), "o-", label=label, color=colour)
        panel.set(title="{} ({})".format(*name), xlabel=axis, ylabel="Microseconds", yscale="log")
        panel.set_xscale("linear" if axis == "skew" else "log")
        panel.legend(fontsize="small")
    figure.savefig(path)


def _describe(config: Any) -> str:
    own = {name: value for name, value in config.kwargs.items() if not isinstance(value, bool)}
    return " ".join(
        f"{name}={value}" for name, value in ({"warps": config.num_warps} | own).items()
    )
