"""What the report's plots share."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

COLOURS = {"TritonBoost": "C0", "XGBoost": "C1", "CatBoost": "C2", "LightGBM": "C4"}


def panels(n_rows: int, n_columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure of `size` inches, and its grid of axes row by row."""
    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(n_rows, n_columns, squeeze=False).flat)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label_plainly(axis: Axis) -> None:
    """Give a logarithmic axis plain numbers as ticks, at 1, 3, 10, 30 and so on."""
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def save(figure: Figure, path: Path) -> None:
    """Write the figure as a PNG file without matplotlib's version, which would show in diffs."""
    figure.savefig(path, dpi=110, metadata={"Software": None})
