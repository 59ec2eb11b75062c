"""Constraints and weights of features, from XGBoost's forms of them to arrays over the columns."""

import ast
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tritonboost.data.columns import NUMBER, Columns, as_list


class ColumnConstraints(NamedTuple):
    """A table's monotone and interaction constraints, and its features' weights, on the host."""

    monotone: np.ndarray  # int32 (features,): -1, 0 or 1
    # uint8 (groups, features): a branch's features must share a group, unless there are none.
    groups: np.ndarray
    weights: np.ndarray = np.zeros(0)  # float64 (features,) and positive, or empty for equal ones


def read_monotone(given: Any, columns: Columns) -> np.ndarray:
    """int32 (features,), from a sequence, its text, or a dictionary by column."""
    name = "monotone_constraints"
    directions = np.zeros(columns.count, np.int32)
    if given is None:
        return directions
    given = _read_text(given, name)
    if isinstance(given, Integral):  # the text "(1)"
        given = [given]
    if not isinstance(given, Mapping):
        given = dict(enumerate(as_list(given, name)))
        if len(given) not in (0, columns.count):
            raise ValueError(
                f"{name} has {len(given)} entries, but X has {columns.count} features."
            )
    for column, direction in given.items():
        if np.ndim(direction) or direction not in (-1, 0, 1):
            raise ValueError(f"{name} must be -1, 0 or 1 for each feature, not {direction!r}.")
        directions[columns.place(column, name)] = direction
    if others := set(np.flatnonzero(directions).tolist()) - set(columns.of_kind(NUMBER)):
        raise ValueError(
            f"{name} cannot order column {columns.label(min(others))!r}: it is not numeric."
        )
    return directions


def read_interactions(given: Any, columns: Columns) -> np.ndarray:
    """uint8 (groups, features), from a list of lists of columns, or its text."""
    name = "interaction_constraints"
    groups = [] if given is None else as_list(_read_text(given, name), name)
    members = np.zeros((len(groups), columns.count), np.uint8)
    for is_member, group in zip(members, groups, strict=True):
        is_member[[columns.place(column, name) for column in as_list(group, name)]] = 1
    return members


def read_weights(given: tuple[float, ...] | None, columns: Columns) -> np.ndarray:
    """`ColumnConstraints.weights`. A feature of weight 0 is drawn once all others are."""
    if given is None:
        return np.zeros(0)
    if len(given) != columns.count or not any(given):
        raise ValueError(f"feature_weights must be {columns.count} numbers, not all of them 0.")
    return np.maximum(np.array(given) / max(given), 1e-100)


def _read_text(given: Any, name: str) -> Any:
    try:
        return ast.literal_eval(given.strip() or "()") if isinstance(given, str) else given
    except (ValueError, SyntaxError):
        raise ValueError(f"{name} cannot be read: {given!r}.") from None
