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
    """The `Model` of a fitted estimator, or a given `Model` itself."""
    if isinstance(given, Model):
        return given
    if not hasattr(given, "_fitted_model"):
        raise TypeError(f"model must be a Model or our estimator, not {type(given).__name__}.")
    return given._fitted_model()


def shorten(text: object, most: int) -> str:
    """Fit text on one line of `most` letters.

    The middle goes, since long names often differ only in their ends.
    """
    line = "".join(each if each.isprintable() else " " for each in str(text))
    return line if len(line) <= most else f"{line[: most // 2]}…{line[-((most - 1) // 2) :]}"


def name_column(columns: Columns, column: int, most: int = 36) -> str:
    """A column's shortened name, or "column 3" if it has none."""
    name = "" if columns.names is None else shorten(columns.names[column], most)
    return name if name.strip() else f"column {column}"


def name_label(label: object) -> str:
    """A label, shortened and in quotes."""
    return f"“{shorten(label, 20)}”"


def name_output(ensemble: Ensemble, output: int) -> str:
    """Name an output by its class or number. Empty for the only output of a regression."""
    if ensemble.is_multilabel:
        return f"label {output}"
    if ensemble.classes is not None:
        return f"class {name_label(ensemble.classes[output - len(ensemble.bias)])}"
    return f"output {output}" if len(ensemble.bias) > 1 else ""


def choose_largest(amounts: np.ndarray, max_features: int) -> np.ndarray:
    """The indices of the `max_features` largest amounts, the largest first."""
    return np.argsort(-amounts, kind="stable")[: check("max_features", max_features, integers(1))]


def note_choice(chosen: np.ndarray, columns: Columns) -> str:
    """A note for a title, such as "top 20 of 50 columns". Empty if all are shown."""
    return f"top {len(chosen)} of {columns.count:,} columns" if len(chosen) < columns.count else ""


def join_title(*parts: str) -> str:
    """Join the parts that are not empty with commas."""
    return ", ".join(filter(None, parts))
