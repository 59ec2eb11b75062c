"""The classifier's own flags. They name classes as text, whatever type the classes have."""

import json
from argparse import Namespace
from contextlib import suppress
from typing import Any

import numpy as np

from tritonboost.cli.arguments import UsageError
from tritonboost.cli.spelling import fold_label, list_some, plain_label, tidy


def class_parameters(arguments: Namespace, task: str, y: np.ndarray) -> dict[str, Any]:
    """`pos_label` and `class_weight`, where their flags are given, in the classes of `y`."""
    label, weights = arguments.pos_label, arguments.class_weight
    if label is None and weights is None:
        return {}
    if task != "classification":
        raise UsageError(f"--pos-label and --class-weight are for classification, not {task}.")
    classes, parameters = np.unique(y).tolist(), {}
    if label is not None:
        parameters["pos_label"] = find_class(label, classes, "--pos-label")
    if weights is not None:
        parameters["class_weight"] = weights if weights == "balanced" else {
            find_class(name, classes, "--class-weight"): weight
            for name, weight in _parse_weights(weights).items()
        }  # fmt: skip
    return parameters


def _parse_weights(text: str) -> dict[str, Any]:
    with suppress(json.JSONDecodeError):
        if isinstance(weights := json.loads(text), dict):
            return weights
    raise UsageError("""--class-weight takes balanced, or JSON like '{"fraud": 20}'.""")


def find_class(name: str, classes: list[Any], flag: str) -> Any:
    """The one of `classes` that `name` spells. An error names the `flag` that gave it."""

    def plain(label: object) -> str:
        return fold_label(plain_label(tidy(str(label))))

    found = [each for each in classes if str(each) == name]
    found = found or [each for each in classes if plain(each) == plain(name)]
    if len(found) != 1:
        listed = list_some(list(map(str, classes)))
        raise ValueError(f"{flag} names {name!r}, but the classes are {listed}.")
    return found[0]
