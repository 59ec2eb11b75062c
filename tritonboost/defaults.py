"""The rule that fills in unset parameters from the table's shape. `docs/defaults.md` states it.

It reads nothing of the machine, and of the table's values only what a pilot found (`pilot.py`), so
every device agrees.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

# Whoever sets one of these has XGBoost's trees in mind. Others learn at another pace, or would give
# the value another meaning. `n_estimators` decides nothing, here or in the rate, so that a shorter
# fit is always the start of a longer one.
_TREE_PARAMETERS = {
    "learning_rate", "max_depth", "max_leaves", "grow_policy", "gamma", "min_child_weight",
    "colsample_bynode",
}  # fmt: skip
_MANY_ROWS = 100_000
_MANY_COLUMNS = 500
_XGBOOST_ROUNDS, _XGBOOST_RATE = 100, 0.3
LEAST_PILOT_ROWS = 2000  # with fewer, the held-out rows tell less than the rule does
_DEEP_TREES = {"max_depth": 8, "subsample": 0.8, "colsample_bylevel": 0.5}
_MOST_DEEP_ROUNDS, _MOST_PILOTED_ROUNDS = 600, 1200
_FEW_OUTPUTS, _SKETCH_SIZE = 8, 4
_MOST_STRETCH = 3


class Shape(NamedTuple):
    """The kind of task and the size of the table: all that the defaults depend on."""

    task: str  # "regression", "binary", "multiclass" or "ranking"
    n_rows: int
    n_columns: int
    has_text: bool = False
    n_classes: int = 0
    n_shared: int = 1  # with vector leaves, the classes or targets that share each tree


class PilotResult(NamedTuple):
    """What quick fits on held-out rows have found."""

    is_deep: bool  # whether deep trees clearly beat symmetric ones
    budget: float  # the best number of rounds times their rate


class Precedent(NamedTuple):
    """What a search decides once for all its fits, so that they grow the same kind of tree."""

    has_default_trees: bool
    n_rows: int  # of the whole table, and not of a fold
    allows_pilot: bool = False
    pilot: PilotResult | None = None  # once it has run

    @staticmethod
    def of(chosen: Mapping[str, Any], n_rows: int) -> "Precedent":
        """That of a fit on its own, under the parameters that the user has `chosen`."""
        is_default = not wants_xgboost_trees(chosen)
        return Precedent(is_default, n_rows, allows_pilot=is_default)


def choose_defaults(
    chosen: Mapping[str, Any], shape: Shape, has_default_trees: bool, pilot: PilotResult | None
) -> dict[str, Any]:
    """Defaults for the parameters, given the user's `chosen` ones, which override them.

    A parameter that is in neither keeps XGBoost's default.
    """
    trees = _choose_trees(shape) if has_default_trees else {}
    stretch = choose_stretch(shape.n_shared)
    budget = stretch * _choose_budget(shape, trees | dict(chosen))
    trees = _DEEP_TREES if pilot and pilot.is_deep else trees
    if has_default_trees and "learning_rate" not in chosen:
        n_rounds = min(round(5 * stretch * _root_of_rows(shape)), 1000)
        rate = min(round(budget / n_rounds, 3), 0.2)
        n_rounds = _follow_pilot(pilot, budget, rate) if pilot else n_rounds
        return trees | {"n_estimators": n_rounds, "learning_rate": rate}
    if isinstance(rate := chosen.get("learning_rate", _XGBOOST_RATE), tuple):
        return trees | {"n_estimators": len(rate)}
    return trees | {"n_estimators": _clip(round(budget / max(rate, 1e-6)), _XGBOOST_ROUNDS, 5000)}


def choose_stretch(n_shared: int) -> float:
    """How many times the budget trees need that so many outputs share, and that fit each less."""
    return min(math.sqrt(n_shared), _MOST_STRETCH)


def choose_sketch_size(n_outputs: int) -> int:
    """The `sketch_size` of vector leaves, where 0 is no sketch. More columns gain little."""
    return _SKETCH_SIZE if n_outputs > _FEW_OUTPUTS else 0


def wants_xgboost_trees(chosen: Mapping[str, Any]) -> bool:
    """Whether the user set a parameter that asks for XGBoost's trees in place of our default."""
    return not _TREE_PARAMETERS.isdisjoint(chosen) or chosen.get("tree_method") == "exact"


def _choose_trees(shape: Shape) -> dict[str, Any]:
    is_wide = shape.has_text or shape.n_columns > _MANY_COLUMNS  # each common word is a column
    if shape.n_rows < _MANY_ROWS and not is_wide:
        # Slow to overfit, which matters most on few rows when nothing stops the fit early.
        # Many classes share a leaf's hessian, and the same penalty would hold them back.
        penalties = {"binary": 3.0, "multiclass": _clip(24 / max(shape.n_classes, 1), 1.0, 3.0)}
        penalty = penalties.get(shape.task, 1.0)
        return {"grow_policy": "symmetric", "min_child_weight": 0.0, "reg_lambda": penalty}
    return _DEEP_TREES | ({"max_depth": 6} if shape.n_rows < _MANY_ROWS else {})


def _follow_pilot(pilot: PilotResult, budget: float, rate: float) -> int:
    """The rounds at this rate. The rule's `budget` steadies that of a symmetric pilot."""
    found = 1.5 * pilot.budget  # all rows, in smaller steps, take longer to overfit
    if pilot.is_deep:
        return min(round(found / rate), _MOST_DEEP_ROUNDS)
    budget = max(math.sqrt(found * budget), budget / 4)
    return min(round(budget / rate), _MOST_PILOTED_ROUNDS)


def _choose_budget(shape: Shape, trees: Mapping[str, Any]) -> float:
    """The product of rounds and learning rate that a model can take before it overfits."""
    root, is_symmetric = _root_of_rows(shape), trees.get("grow_policy") == "symmetric"
    factors = {
        "regression": 0.4,
        "binary": _clip(root / 700, 0.2, 0.3) if is_symmetric else 0.2,
        "multiclass": min(0.2 * math.sqrt(shape.n_classes), 0.75) if is_symmetric else 0.75,
        "ranking": 0.2,
    }
    return factors[shape.task] * root / (1 if is_symmetric else 2)


def _root_of_rows(shape: Shape) -> float:
    return math.sqrt(max(shape.n_rows, 1600))


def _clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
