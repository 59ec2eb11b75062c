"""Measurements as Markdown."""

from collections.abc import Iterable, Sequence
from typing import Any

Results = dict[str, Any]
NAMES = {"xgboost": "XGBoost", "catboost": "CatBoost", "lightgbm": "LightGBM"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table, with every column but the first aligned to the right."""
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def machine(results: Results) -> str:
    """A sentence that names the hardware and the versions that `results` were measured with."""
    used = results["machine"]
    versions = ", ".join(f"{name} {version}" for name, version in used["versions"].items())
    card = f"one {used['card']}" if used["card"] else "a machine without a GPU,"
    return f"Measured on {card} with {used['cpu_cores']} CPU cores: {versions}."


def with_spread(measured: dict[str, float]) -> str:
    """A `spread` as its median and half its range, such as "1.23 ±4%". One run has no range."""
    median = (
        f"{measured['median']:#.3g}" if measured["median"] < 99.5 else f"{measured['median']:,.0f}"
    )
    half_range = (measured["max"] - measured["min"]) / 2 / measured["median"]
    return f"{median} ±{half_range:.0%}" if measured["runs"] > 1 else median


def peak(measured: Results) -> str:
    """The measurement's `peak_bytes` in GB."""
    return f"{measured['peak_bytes'] / 1e9:.2f}"


def speedup(case: Results, measure: str) -> float:
    """The peer's median over ours, for a `measure` such as "round_ms". Above 1, we are faster."""
    return case["peer"][measure]["median"] / case["ours"][measure]["median"]


def pair(case: Results, measure: str) -> list[str]:
    """Two cells: our `measure` and the peer's, each with its spread."""
    return [with_spread(case[side][measure]) for side in ("ours", "peer")]


def losses(case: Results) -> list[str]:
    """Three cells: our test loss, the peer's, and ours above the peer's in percent."""
    ours, peer = case["ours"]["test_loss"], case["peer"]["test_loss"]
    return [f"{ours:.5g}", f"{peer:.5g}", f"{ours / peer - 1:+.2%}"]


def race(case: Results, measure: str) -> list[str]:
    """Three cells: our time, the peer's, and how many times faster we are."""
    return [*pair(case, measure), f"**{speedup(case, measure):.1f}**"]


def runs(cases: Results, measure: str = "round_ms") -> str:
    """A sentence that says how often each side ran in the first of `cases`."""
    ours, peer = (next(iter(cases.values()))[side][measure]["runs"] for side in ("ours", "peer"))
    return f"Runs: {ours} of ours and {peer} of the peer's."
