"""The candidates of a search, and the defaults that they all share."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler

from tritonboost.defaults import Precedent, wants_xgboost_trees
from tritonboost.parameters import MAX_SYMMETRIC_DEPTH, check, integers

# A search over one of these asks for XGBoost's trees, since ours may be unable to serve it.
_OF_OTHER_TREES = {"grow_policy", "max_leaves", "colsample_bynode"}


def list_candidates(grid: Any, n_iter: int | None, random_state: Any) -> list[dict[str, Any]]:
    """All of a grid's sets of parameters, or `n_iter` random ones."""
    grid = grid or {}
    if n_iter is not None:
        n_iter = check("n_iter", n_iter, integers(1))
        return list(ParameterSampler(grid, n_iter, random_state=random_state))
    for part in grid if isinstance(grid, Sequence) else [grid]:
        for name, values in part.items() if isinstance(part, Mapping) else ():
            if hasattr(values, "rvs"):
                raise ValueError(f"{name} is a distribution. Set n_iter to the number of draws.")
    return list(ParameterGrid(grid))


def set_precedent(
    own: Mapping[str, Any], candidates: Sequence[Mapping[str, Any]], n_rows: int
) -> Precedent:
    """Decide the kind of tree once, from the checked parameters that are set.

    `own` are the estimator's, and `candidates` the same with each candidate's among them.
    """
    wants_other = wants_xgboost_trees(own) or any(
        _OF_OTHER_TREES & each.keys()
        or each.get("tree_method") == "exact"
        or not 0 < each.get("max_depth", 1) <= MAX_SYMMETRIC_DEPTH
        for each in candidates
    )
    allows_pilot = not any(map(wants_xgboost_trees, [own, *candidates]))
    return Precedent(not wants_other, n_rows, allows_pilot)
