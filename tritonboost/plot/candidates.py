"""The best candidates of a search, with their scores in each fold."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tritonboost.parameters import check, integers
from tritonboost.plot.canvas import LITERAL, open_rows
from tritonboost.plot.subject import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def search_results(
    search: Any, *, metric: str | None = None, max_candidates: int = 20, ax: "Axes | None" = None
) -> "Axes":
    """A row for each of a fitted `SearchCV`'s best candidates: its folds' scores and their mean.

    metric: one of several names in `scoring`. By default that of `refit`, or the first.
    """
    if (results := getattr(search, "cv_results_", None)) is None:
        raise ValueError("search_results needs a fitted SearchCV.")
    names = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    metric = check("metric", metric or (search.refit if search.refit in names else names[0]), names)
    count = check("max_candidates", max_candidates, integers(1))
    best = np.argsort(results[f"rank_test_{metric}"], kind="stable")[:count]

    ax = open_rows(ax, [_describe(results["params"][each]) for each in best])
    rows = np.arange(len(best))
    for fold in range(search.n_splits_):
        scores = results[f"split{fold}_test_{metric}"][best]
        ax.plot(scores, rows, "|", color="grey", label=None if fold else "folds")
    ax.plot(results[f"mean_test_{metric}"][best], rows, "o", label="mean")
    ax.set_xlabel(f"Test {metric} (higher is better)", **LITERAL)
    if len(best) < len(results["params"]):
        ax.set_title(f"Best {len(best)} of {len(results['params']):,} candidates")
    ax.legend()
    return ax


def _describe(parameters: Mapping[str, Any]) -> str:
    parts = (
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in parameters.items()
    )
    return shorten(", ".join(parts), 64) or "the estimator as given"
