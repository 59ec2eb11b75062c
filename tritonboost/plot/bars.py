"""The importances of the user's columns."""

from typing import TYPE_CHECKING, Any

from tritonboost.plot.canvas import open_rows
from tritonboost.plot.subject import (
    choose_largest,
    join_title,
    name_column,
    note_choice,
    read_model,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AMOUNTS = {"gain": "mean gain", "cover": "mean cover", "count": "number", "weight": "number"}


def importances(
    model: Any, *, kind: str | None = None, max_features: int = 20, ax: "Axes | None" = None
) -> "Axes":
    """A bar for each of the most important columns of a `Model` or a fitted estimator.

    kind: as `importance_type`. By default the estimator's, or "gain". If the model holds no
        gains, as one from CatBoost does, "count".
    """
    kind = kind or getattr(model, "importance_type", None)
    model = read_model(model)
    kind = kind or ("gain" if model.feature_importances("gain").any() else "count")
    amounts, columns = model.feature_importances(kind), model._ensemble.columns
    chosen = choose_largest(amounts, max_features)
    shares = amounts[chosen] / (amounts.sum() or 1)

    ax = open_rows(ax, [name_column(columns, each) for each in chosen])
    bars = ax.barh(range(len(chosen)), shares, height=0.7)
    ax.bar_label(bars, fmt="%.3f", padding=3, fontsize="small")
    ax.set_xlim(0, 1.12 * (shares[0] or 1))  # room for the longest bar's label
    ax.set_xlabel(f"Share, by the {_AMOUNTS.get(kind, kind.replace('_', ' '))} of splits")
    ax.set_title(join_title("Importances", note_choice(chosen, columns)))
    return ax
