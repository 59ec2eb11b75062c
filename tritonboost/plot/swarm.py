"""SHAP values, as a swarm of rows for each of the user's columns."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tritonboost.data.columns import NUMBER
from tritonboost.data.foreign import on_host
from tritonboost.data.sets import StoredSet
from tritonboost.model.model import Model
from tritonboost.parameters import (
    check,
    integers,
)
from tritonboost.plot.canvas import LITERAL, open_rows
from tritonboost.plot.subject import (
    choose_largest,
    join_title,
    name_column,
    name_output,
    note_choice,
    read_model,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOTS = 2000  # for a column; more would only cover each other
_N_PILES = 100
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over 0 to 1, however few


def shap_summary(
    model: Any, X: Any, *, output_index: int = 0, max_features: int = 20, ax: "Axes | None" = None
) -> "Axes":
    """A dot for each row of X and each column, coloured by the rank of the row's value there.

    All rows decide the columns' order, by mean absolute SHAP value, and up to 2,000 are drawn.
    output_index: which class or target, in a model of several outputs.
    """
    model = read_model(model)
    output = check("output_index", output_index, integers(0, model.n_outputs - 1))
    ensemble, columns = model._ensemble, model._ensemble.columns
    source = model._find_source(X, None)
    if not (n_rows := source.shape[0]):
        raise ValueError("X has no rows to explain.")
    values = _explain(model, X, output, source.is_sparse)
    chosen = choose_largest(abs(values).mean(axis=0), max_features)
    drawn = slice(0, n_rows, -(-n_rows // _MOST_DOTS))
    values = values[drawn][:, chosen]
    if source.is_sparse:
        values, features = values.toarray(), source.read_sparse(drawn)[:, chosen]
    else:
        if isinstance(X, StoredSet):  # batches cannot be read with a step
            own = np.arange(n_rows) if X.raw.rows is None else X.raw.rows
            source, drawn = model._find_source(X.view(own[drawn]), None), slice(0, len(values))
        features = on_host(source.read(drawn).values)[:, chosen]
    features = np.where(np.isin(chosen, columns.of_kind(NUMBER)), features, np.nan)

    ax = open_rows(ax, [name_column(columns, each) for each in chosen])
    ax.axvline(0, color="lightgrey", linewidth=1, zorder=0)
    _draw_dots(ax, values.T, np.array([_ranks(each) for each in features.T]))
    ax.set_xlabel("SHAP value: the change in the raw prediction")
    ax.ticklabel_format(axis="x", scilimits=(-2, 3))  # longer numbers run into each other
    rows = f"{len(values):,} of {n_rows:,} rows" if len(values) < n_rows else ""
    title = join_title("SHAP", name_output(ensemble, output), note_choice(chosen, columns), rows)
    ax.set_title(title, **LITERAL)
    return ax


def _explain(model: Model, X: Any, output: int, is_sparse: bool) -> Any:
    """One output's SHAP values, (rows, features), which are sparse if X is."""
    values = model.shap_values(X, sparse=is_sparse)
    if model.n_outputs > 1:
        values = values[output] if is_sparse else values[:, output]
    return on_host(values)[:, :-1]


def _draw_dots(ax: "Axes", values: np.ndarray, ranks: np.ndarray) -> None:
    """Draw SHAP values coloured by ranks, both (columns, rows). A rank of NaN is grey."""
    from matplotlib.colors import LinearSegmentedColormap

    # No light middle, which would look like the grey.
    colours = LinearSegmentedColormap.from_list("ranks", ["#1f88e5", "#8e44ad", "#f5254f"])
    edges = np.linspace(values.min(), values.max(), _N_PILES)
    heights = [row + _spread(np.searchsorted(edges, own)) for row, own in enumerate(values)]
    dots = ax.scatter(
        values, heights, s=9, c=ranks.ravel(), cmap=colours.with_extremes(bad="#999999"), vmin=0,
        vmax=1, plotnonfinite=True, linewidths=0, rasterized=True,
    )  # fmt: skip
    if np.isnan(ranks).all():
        return
    scale = ax.figure.colorbar(dots, ax=ax, aspect=40, fraction=0.04, pad=0.02)
    scale.set_ticks([0, 1], labels=["low", "high"])
    scale.set_label("Value (grey: no number)", fontsize="small")


def _spread(piles: np.ndarray) -> np.ndarray:
    """Offsets within a row that are wider where more dots share a pile."""
    sizes = np.bincount(piles)
    return (np.arange(len(piles)) * _GOLDEN % 1 - 0.5) * 0.8 * np.sqrt(sizes / sizes.max())[piles]


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 0 to 1, so that no outlier takes all the colours. Ties get equal ranks."""
    is_present = ~np.isnan(values)
    present, ranks = values[is_present], np.full(len(values), np.nan)
    if len(present):
        ordered = np.sort(present)
        places = ordered.searchsorted(present, "left") + ordered.searchsorted(present, "right")
        ranks[is_present] = (places - places.min()) / np.ptp(places) if np.ptp(places) else 0.5
    return ranks
