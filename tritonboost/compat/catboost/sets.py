"""From a `Pool` to a `Dataset`: CatBoost's class weights, and its groups and pairs."""

import warnings
from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from tritonboost.compat.catboost.losses import Loss
from tritonboost.compat.catboost.pool import Pool
from tritonboost.data.queries import RawQueries
from tritonboost.parameters import NOT_NEGATIVE, check

_WEIGHING = "class_weights", "auto_class_weights", "scale_pos_weight"


def with_border(pool: Pool, params: Mapping[str, Any]) -> Pool:
    """With `target_border`, a label above it is class 1, and any other class 0."""
    if pool.label is None or "target_border" not in params:
        return pool
    pool = copy(pool)
    pool.label = (pool.label.astype(float) > params["target_border"]).astype(np.int64)
    return pool


def find_class_weights(params: Mapping[str, Any], pool: Pool, loss: Loss) -> dict[Any, float]:
    """Each label's factor, which is empty if no parameter asks for any."""
    given = {name: params[name] for name in _WEIGHING if not _is_unset(params.get(name))}
    if not given:
        return {}
    if len(given) > 1:
        raise ValueError(f"Give only one of {list(given)}.")
    [(name, value)] = given.items()
    if loss.kind != "classes" or pool.label is None:
        raise ValueError(f"{name} needs labels and the loss Logloss or MultiClass.")
    classes, of_rows = np.unique(pool.label, return_inverse=True)
    if name == "auto_class_weights":
        totals = np.bincount(of_rows, pool.weight)
        power = 1 if check(name, value, ("Balanced", "SqrtBalanced")) == "Balanced" else 0.5
        value = (totals.max() / np.where(totals > 0, totals, totals.max())) ** power
    elif name == "scale_pos_weight":
        value = [1, value]
    elif isinstance(value, Mapping):
        if absent := [each for each in classes.tolist() if each not in value]:
            raise ValueError(f"class_weights lacks the class {absent[0]!r}.")
        value = [value[each] for each in classes.tolist()]
    if len(value) != len(classes):
        raise ValueError(f"{name} weighs {len(value)} classes, but there are {len(classes)}.")
    factors = (check(name, each, NOT_NEGATIVE) for each in value)
    return dict(zip(classes.tolist(), factors, strict=True))


def row_weights(pool: Pool, class_weights: Mapping[Any, float], of_groups: bool) -> Any:
    """The product of the rows' weights, their classes' and, if `of_groups`, their groups'."""
    factors = [pool.weight, pool.group_weight if of_groups else None]
    if class_weights and pool.label is not None:
        classes, of_rows = np.unique(pool.label, return_inverse=True)
        factors.append(np.array([class_weights.get(each, 1) for each in classes.tolist()])[of_rows])
    given = [each.astype(float) for each in factors if each is not None]
    return np.prod(given, axis=0) if given else None


def list_queries(pool: Pool, with_pairs: bool) -> RawQueries:
    """The pool's groups, and if `with_pairs` its pairs, whose weights replace the groups'."""
    if with_pairs and pool.pairs is not None:
        return RawQueries(pool.group_id, pairs=pool.pairs, pair_weight=pool.pairs_weight)
    if pool.group_id is None:
        raise ValueError("This loss or metric needs a Pool with group_id.")
    return RawQueries(pool.group_id, group_weight=pool.weights_by_group())


def without_unread_weights(pool: Pool, loss: Loss) -> Pool:
    """CatBoost's `PairLogit` reads the weights of pairs and of groups, but not those of rows."""
    if loss.objective != "pair_logit" or pool.weight is None:
        return pool
    warnings.warn("PairLogit does not read the rows' weights, as in CatBoost.", stacklevel=2)
    return copy(pool).set_weight(None)


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value == "None")
