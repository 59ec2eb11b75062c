"""XGBoost's plots. Each takes a `Booster` or a fitted estimator."""

from typing import TYPE_CHECKING, Any

from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.conventions import keywords_by_position, refuse_if_set
from tritonboost.compat.xgboost.dumps import dump_dot
from tritonboost.compat.xgboost.files import order_trees
from tritonboost.parameters import check, integers
from tritonboost.plot.canvas import open_rows
from tritonboost.plot.diagram import tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@keywords_by_position
def plot_importance(
    booster: Any,
    *,
    ax: "Axes | None" = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: Any = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> "Axes":
    """A bar for each entry of `get_score`, or of a dictionary. `kwargs` go to `barh`."""
    is_given = isinstance(booster, dict)
    scores = booster if is_given else _find_booster(booster).get_score(fmap, importance_type)
    if not scores:
        raise ValueError("No tree has a split, so there are no importances to plot.")
    names = sorted(scores, key=scores.__getitem__, reverse=True)[:max_num_features]
    ax = open_rows(ax, names)
    bars = ax.barh(range(len(names)), [scores[each] for each in names], height=height, **kwargs)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=scores[each]) for each in names], padding=3)
    settings = {"xlim": xlim, "ylim": ylim, "title": title, "xlabel": xlabel, "ylabel": ylabel}
    ax.set(**{name: value for name, value in settings.items() if value is not None})
    ax.grid(grid)
    return ax


def plot_tree(
    booster: Any,
    *,
    fmap: Any = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: "Axes | None" = None,
    tree_idx: int = 0,
    **unoffered: Any,
) -> "Axes":
    """One tree, as `tritonboost.plot.tree` draws it: from left to right, whatever `rankdir` is."""
    refuse_if_set(**unoffered)
    booster = _find_booster(booster)
    ensemble = booster.model._ensemble
    order = order_trees(len(ensemble.trees.sizes), ensemble.trees_per_round, booster._forest_size)
    index = int(order[_choose_tree(len(order), tree_idx, num_trees)])
    return tree(booster._name_model(fmap), index, max_depth=32, ax=ax)


def to_graphviz(
    booster: Any,
    *,
    fmap: Any = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **unoffered: Any,
) -> Any:
    """One tree as a `Source` of the package graphviz."""
    from graphviz import Source

    refuse_if_set(**unoffered)
    trees = _find_booster(booster)._list_trees(fmap)
    nodes = trees[_choose_tree(len(trees), tree_idx, num_trees)]
    return Source(dump_dot(nodes, with_stats, rankdir or "TB"))


def _find_booster(given: Any) -> Booster:
    booster = given.get_booster() if hasattr(given, "get_booster") else given
    if not isinstance(booster, Booster):
        raise TypeError(f"A plot needs a Booster or a fitted estimator, not {type(given)}.")
    return booster


def _choose_tree(n_trees: int, tree_idx: int, num_trees: int | None) -> int:
    """`num_trees` is the older name of `tree_idx`."""
    return check("tree_idx", tree_idx if num_trees is None else num_trees, integers(0, n_trees - 1))
