"""The model that a plot shows, and short names for its columns, labels and outputs."""

from typing import Any

import numpy as np

from tritonboost.data.columns import Columns
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.model import Model
from tritonboost.parameters import (
    check,
    integers,
)


def read_model(given: Any) -> Model:
    if isinstance(given, Model):
        return given
    if not hasattr(given, "_fitted_model"):
        raise TypeError(f"model must be a Model or our estimator, not {type(given).__name__}.")
    return given._fitted_model()


def shorten(text: object, most: int) -> str:
    """On one line. The middle goes, since long names often differ only in their ends."""
    line = "".join(each if each.isprintable() else " " for each in str(text))
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-((most - 1) // 2) :]}"


def name_column(columns: Columns, column: int, most: int = 36) -> str:
    name = "" if columns.names is None else shorten(columns.names[column], most)
    return name if name.strip() else f"column {column}"


def name_label(label: object) -> str:
    return f"“{shorten(label, 20)}”"


def name_output(ensemble: Ensemble, output: int) -> str:
    """What a higher raw prediction favours. Empty for the only output of a regression."""
    if ensemble.classes is not None:
        return f"class {name_label(ensemble.classes[output - len(ensemble.bias)])}"
    return f"output {output}" if len(ensemble.bias) > 1 else ""


def choose_largest(amounts: np.ndarray, max_features: int) -> np.ndarray:
    return np.argsort(-amounts, kind="stable")[: check("max_features", max_features, integers(1))]


def note_choice(chosen: np.ndarray, columns: Columns) -> str:
    """For a title."""
    return f"top {len(chosen)} of {columns.count:,} columns" if len(chosen) < columns.count else ""


def join_title(*parts: str) -> str:
    return ", ".join(filter(None, parts))
