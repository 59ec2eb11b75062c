"""`class_weight` and `pos_label`: how much each class counts, and which one is looked for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from tritonboost.data.metadata import Metadata
from tritonboost.objectives.averages import class_shares
from tritonboost.parameters import (
    NOT_NEGATIVE,
    check,
)

_ANSWERS = [
    ("0", "1"), ("-1", "1"), ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"),
    ("negative", "positive"), ("neg", "pos"),
]  # fmt: skip
_RARE = 1 / 3


def weigh_classes(data: Metadata, factors: np.ndarray) -> Metadata:
    """The same rows, each with its weight multiplied by its class's factor."""
    weights = factors[data.targets[0].astype(np.intp)]
    weights = weights if data.weights is None else weights * data.weights
    return replace(data, weights=weights.astype(np.float32))


def class_factors(class_weight: Any, data: Metadata) -> np.ndarray:
    """Each class's factor on its rows' weights, from `class_weight`: float64 (classes,)."""
    if data.classes is None:
        raise ValueError("class_weight is for TritonBoostClassifier. Use sample_weight.")
    if data.is_multilabel:
        raise ValueError("class_weight needs y to have one column. Use sample_weight.")
    if isinstance(class_weight, str) and class_weight == "balanced":
        shares = class_shares(data.targets[0], len(data.classes), data.weights)
        return 1 / np.where(shares > 0, shares * np.count_nonzero(shares), 1)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be 'balanced' or a dictionary by label, not {class_weight!r}."
        )
    factors, places = np.ones(len(data.classes)), set()
    for label, weight in class_weight.items():
        weight = check(f"class_weight[{label!r}]", weight, NOT_NEGATIVE)
        if (place := _find(label, data.classes)) is not None:
            factors[place] = weight
            places.add(place)
    # As in scikit-learn, a fold may lack a class, provided that all the others are listed.
    if len(places) < min(len(class_weight), len(data.classes)):
        raise ValueError(
            f"class_weight names {list(class_weight)}, but the classes are {data.classes.tolist()}."
        )
    if not factors.any():
        raise ValueError("Every class_weight is zero.")
    return factors


def find_positive(pos_label: Any, data: Metadata, scale: float, metrics: list[Any]) -> int:
    """The index, 0 or 1, of the positive class. `scale` is `scale_pos_weight`.

    Raises if the labels leave it open, and `scale` or one of the `metrics` depends on it.
    """
    if data.classes is None or len(data.classes) != 2 or data.is_multilabel:
        if pos_label is not None:
            raise ValueError("pos_label is for TritonBoostClassifier with two classes.")
        return 1
    labels = data.classes.tolist()
    if pos_label is not None:
        if (place := _find(pos_label, data.classes)) is None:
            raise ValueError(f"pos_label must be one of {labels}, not {pos_label!r}.")
        return place
    if not isinstance(labels[0], str):
        return 1
    words = tuple(label.strip().casefold() for label in labels)
    if words in _ANSWERS or words[::-1] in _ANSWERS:
        return int(words in _ANSWERS)
    users = ["scale_pos_weight"] * (scale != 1) + list(filter(_is_one_sided, metrics))
    # By custom the last class is positive, and so is a rare one. If they agree there is no doubt.
    if users and np.count_nonzero(data.targets[0]) >= _RARE * data.n_rows:
        raise ValueError(
            f"{getattr(users[0], '__name__', users[0])} depends on which of {labels} is the "
            "positive class. Name it in pos_label."
        )
    return 1


def ask_about_positive(
    function: Callable[..., float], classes: np.ndarray, positive: int
) -> tuple[Callable[..., float], int]:
    """Bind a binary metric's `pos_label`. Also returns the class whose probability it takes.

    That is the last, as scikit-learn's metrics expect, unless the function has a `pos_label`.
    """
    if "pos_label" not in signature(function).parameters:
        return function, 1
    if (own := _own_label(function)) is not None and (place := _find(own, classes)) is not None:
        positive = place
    return partial(function, pos_label=classes.tolist()[positive]), positive


def _own_label(function: Callable[..., float]) -> Any:
    """The `pos_label` that the user gave a metric. A default of 1 is only scikit-learn's."""
    default = signature(function).parameters["pos_label"].default
    bound = function.keywords if isinstance(function, partial) else {}
    return default if isinstance(default, str) else bound.get("pos_label")


def _is_one_sided(metric: Any) -> bool:
    if callable(metric):
        return "pos_label" in signature(metric).parameters and _own_label(metric) is None
    return metric in ("aucpr", "f1") or (metric.startswith("error@") and metric != "error@0.5")


def _find(label: Any, classes: np.ndarray) -> int | None:
    """The index of a label among the classes. Its text matches too, as on the command line."""
    labels = enumerate(classes.tolist())
    return next((place for place, own in labels if own == label or str(own) == str(label)), None)
