"""The members of the blend, and the effort spent on them. `docs/best-preset.md` has the rule."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from tritonboost.data.columns import NUMBER, Columns
from tritonboost.grower.constraints import ColumnConstraints
from tritonboost.parameters import MAX_SYMMETRIC_DEPTH


class Member(NamedTuple):
    """One configuration, which is fitted to every fold."""

    parameters: dict[str, Any]
    has_arithmetic: bool = False


_SYMMETRIC = {"grow_policy": "symmetric", "max_depth": 6, "colsample_bylevel": 0.8}
_SAMPLED = {"grow_policy": "depthwise", "subsample": 0.8}
_UNCOMBINED = _SAMPLED | {"max_ctr_complexity": 1}
_FLAGGED = _UNCOMBINED | {"colsample_bytree": 0.5, "one_hot_max_size": 32}
# A large table gets only the first few, and a small one all but the first.
_MEMBERS = [
    Member(_SAMPLED | {"max_depth": 9, "colsample_bynode": 0.4}),
    Member(_SYMMETRIC),
    Member(_FLAGGED | {"max_depth": 7}, has_arithmetic=True),
    Member(_FLAGGED | {"max_depth": 4}),
    Member(_SYMMETRIC | {"colsample_bytree": 0.5}, has_arithmetic=True),
    Member(_UNCOMBINED | {"max_depth": 6, "colsample_bynode": 0.3}),
    Member(_UNCOMBINED | {"max_depth": 7, "min_child_weight": 0.0}),
]
_MOST_ROUNDS = 2500
_MOST_PAIRED_COLUMNS = 6


class Effort(NamedTuple):
    """The rows are cut into `n_folds`, of which the first `n_tested` get models."""

    n_folds: int
    n_tested: int
    members: list[Member]


def choose_effort(n_rows: int) -> Effort:
    """Averaging gains less the more rows there are, and costs more."""
    if n_rows < 100_000:
        return Effort(5, 5, _MEMBERS[1:])
    return Effort(10, 2, _MEMBERS[:3]) if n_rows < 1_000_000 else Effort(20, 1, _MEMBERS[:2])


def list_members(chosen: Mapping[str, Any], n_rows: int) -> list[Member]:
    """The members for a table, with the parameters that the user has set in each of them."""
    rate = min(max(math.sqrt(n_rows) / 2000, 0.03), 0.15)
    members = []
    for own, has_arithmetic in choose_effort(n_rows).members:
        own = _give_way(own, chosen)
        # A symmetric tree fits less in a round.
        own_rate = round(rate * (1.5 if own["grow_policy"] == "symmetric" else 1), 3)
        own = {"learning_rate": own_rate} | own | dict(chosen)
        n_rounds = np.size(own["learning_rate"]) if np.ndim(own["learning_rate"]) else _MOST_ROUNDS
        if (member := Member({"n_estimators": n_rounds} | own, has_arithmetic)) not in members:
            members.append(member)
    return members


def choose_patience(member: Member) -> int:
    """The rounds without gain after which a member's fold stops."""
    return min(round(3 / max(np.mean(member.parameters["learning_rate"]), 1e-6)) + 1, 200)


def choose_pairs(
    importances: np.ndarray, columns: Columns, constraints: ColumnConstraints
) -> tuple[tuple[int, int], ...]:
    """The pairs for arithmetic, among the most important columns.

    A ratio would break a monotone constraint, and columns that trees see as ranks have lost their
    values. Under interaction constraints, both columns must be in one group.
    """
    monotone, groups, _ = constraints
    usable = [
        column
        for column in columns.of_kind(NUMBER)
        if importances[column] > 0 and not monotone[column] and column not in (columns.breaks or ())
    ]
    best = sorted(sorted(usable, key=lambda each: -importances[each])[:_MOST_PAIRED_COLUMNS])
    pairs = combinations(best, 2)
    return tuple(each for each in pairs if not len(groups) or groups[:, each].all(axis=1).any())


def _give_way(own: dict[str, Any], chosen: Mapping[str, Any]) -> dict[str, Any]:
    """A member's parameters, without any that those of the user could not serve."""
    needs_levels = (
        chosen.get("tree_method") == "exact"
        or "colsample_bynode" in chosen
        or not 0 < chosen.get("max_depth", 1) <= MAX_SYMMETRIC_DEPTH
    )
    policy = chosen.get("grow_policy", "depthwise" if needs_levels else own["grow_policy"])
    own = own | {"grow_policy": policy}
    if policy == "symmetric" and "colsample_bynode" in own:
        own["colsample_bylevel"] = own.pop("colsample_bynode")
    return own
