"""The scores of the evaluation sets, round by round."""

from typing import TYPE_CHECKING, Any

from tritonboost.model.model import Model
from tritonboost.parameters import (
    check,
)
from tritonboost.plot.canvas import LITERAL, open_axes
from tritonboost.plot.subject import read_model
from tritonboost.training.evaluation import Scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def learning_curves(
    estimator: Any, *, metric: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """A line for each evaluation set, and after early stopping one at the best round.

    metric: by default the last of `eval_metric`.
    """
    model, scores = read_model(estimator), getattr(estimator, "evals_result_", None)
    if not scores:
        raise ValueError("Learning curves need an estimator that was fitted with an eval_set.")
    metrics = list(next(iter(scores.values())))
    metric = metrics[-1] if metric is None else check("metric", metric, metrics)

    ax = open_axes(ax, 7, 4.2)
    for name, curves in scores.items():
        curve = curves[metric]
        first = _first_round(model, scores, len(curve))
        marker = "o" if len(curve) == 1 else ""
        ax.plot(range(first, first + len(curve)), curve, label=name, marker=marker)
    if (best := model.best_iteration) is not None:
        ax.axvline(best, color="grey", linestyle=":", label=f"best round: {best}")
    ax.set_xlabel("Round")
    ax.set_ylabel(metric, **LITERAL)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.spines[["right", "top"]].set_visible(False)
    ax.legend()
    return ax


def _first_round(model: Model, scores: Scores, n_scored: int) -> int:
    """The round of the first score. It is not 0 after an `init_model`, which has no scores."""
    if model.best_iteration != model.n_rounds - 1:
        return model.n_rounds - n_scored
    # `save_best` may have dropped rounds that were scored, so count back from the best score.
    curves = [curve for own in scores.values() for curve in own.values()]
    places = (each.index(model.best_score) for each in curves[::-1] if model.best_score in each)
    return model.n_rounds - 1 - next(places, n_scored - 1)
