"""The sections on prediction and SHAP values."""

from pathlib import Path

from bench.report.markup import Results, machine, race, table

_METHODS = {
    "cpu": """The peer trains each model and we import it. Rows are row-major, with 50 features.""",
    "cuda": """The peer is XGBoost on the same card. We train each model, 500 trees of depth 8, and
it gets our export. A model's first call for SHAP values also lists the paths of its trees. That
row includes the `deepcopy` that makes the model new, which is a whole save and load.""",
}


def serving_section(results: Results, folder: Path) -> str:
    """The Markdown on predictions and SHAP values, for the device of `results`."""
    device = results["device"]
    times = table(
        ["Work", "Milliseconds", "Peer", "Times faster"],
        ([name, *race(case, "ms")] for name, case in results["cases"].items()),
    )
    return f"""## Serving on {"one CPU core" if device == "cpu" else "the GPU"}

{times}

`python -m bench serving --device {device}`. {machine(results)}

{_METHODS[device]} The two sides take turns, after a call that shows that they agree."""


def interactions_section(results: Results, folder: Path) -> str:
    """The Markdown on SHAP interaction values on the GPU."""
    times = table(
        ["Through", "Milliseconds", "XGBoost", "Times faster"],
        ([name, *race(case, "ms")] for name, case in results["cases"].items()),
    )
    return f"""## SHAP interaction values

{times}

`python -m bench interactions --device cuda`. {machine(results)}

Both explain {results["rows"]:,} rows of medium with the same model, from the host to the host. The
values differ by at most {results["largest_difference"]:.1e}."""
