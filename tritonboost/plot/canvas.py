"""The axes that a plot draws on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# For any text that holds the user's own: matplotlib would take `$...$` for a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def open_axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    """Return `ax`, or if it is None the axes of a new figure of this size in inches."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install 'tritonboost[plot]'") from error
    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def open_rows(ax: "Axes | None", names: Sequence[str]) -> "Axes":
    """Axes with a row for each name, the first at the top."""
    ax = open_axes(ax, 7.5, 1.6 + 0.3 * len(names))
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "right", "top"]].set_visible(False)
    return ax
