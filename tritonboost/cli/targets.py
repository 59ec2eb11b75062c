"""What comes with the features row by row: targets, weights and queries."""

import numpy as np
import pyarrow as pa

from tritonboost.cli.column import Column
from tritonboost.compat.objectives import translate_objective
from tritonboost.data.categories import spell_label
from tritonboost.data.factorising import factorise
from tritonboost.data.numerals import TRUTHS
from tritonboost.objectives.task import CLASSIFICATION, RANKING

_LARGEST_WHOLE = 2**53  # float64 tells no larger integers apart
_TRUTH, _CODE = f"(?i)^({'|'.join(TRUTHS)})$", r"^0\d"
_NO_VALUE = "leaves the row without a value. Fill it in, or remove the row."


def choose_task(target: Column, objective: str | None, has_queries: bool) -> str:
    """Choose "ranking", "classification" or "regression" from the target and the flags."""
    loss = translate_objective(objective)
    if has_queries or loss in RANKING:
        return "ranking"
    if target.holds_labels():
        return "classification"
    values = np.unique(_read_finite(target, ", or give --task classification"))
    has_classes = len(values) <= 2 if loss is None else loss in CLASSIFICATION
    has_classes &= objective != "reg:logistic"  # which XGBoost means for regression
    return (
        "classification" if has_classes and len(values) > 1 and _are_whole(values) else "regression"
    )


def read_targets(column: Column) -> np.ndarray:
    """A numeric target as float64. Missing and infinite values are refused."""
    return _read_finite(column, "")


def read_classes(column: Column) -> np.ndarray:
    """Class labels: integers if all are whole numbers, else text. 007 and true stay text."""
    if not column.is_text and not column.is_dictionary:
        values = column.cells.to_numpy()  # with nulls, it is of floats or objects
        if values.dtype.kind in "biu":
            return values
    labels = _require(column, column.labels(as_codes=False, as_written=False, required=True))
    is_plain = column.are_numbers and not column.is_formatted
    if column.holds_labels() or not is_plain or column.matches(f"({_TRUTH})|{_CODE}"):
        return labels
    values = _read_finite(column, "")
    column.refuse(values != np.floor(values), "is no class. Give --task regression.")
    return values.astype(np.int64) if _are_whole(values) else labels


def read_known_classes(column: Column, classes: np.ndarray) -> np.ndarray:
    """Read labels as training's `classes`, however they are spelled here, and refuse others."""
    place_of = {spell_label(each, column.name): place for place, each in enumerate(classes)}
    places = np.array([place_of.get(each, -1) for each in column.labels(place_of).to_pylist()])
    column.refuse(places < 0, "is not one of training's classes.")
    return classes[places]


def read_weights(column: Column) -> np.ndarray:
    """Row weights as float64, which must be finite and not negative."""
    weights = _read_finite(column, "")
    column.refuse(weights < 0, "is a negative weight.")
    return weights


def read_ids(column: Column) -> np.ndarray:
    """Query ids as strings. Every row must have one."""
    return _require(column, column.labels(required=True))


def _require(column: Column, labels: pa.ChunkedArray) -> np.ndarray:
    column.refuse(labels.is_null().to_numpy(), _NO_VALUE)
    distinct, codes = factorise(labels, column.name)  # so that rows share their strings
    return distinct[codes]


def _read_finite(column: Column, alternative: str) -> np.ndarray:
    values = column.numbers(alternative)
    column.refuse(np.isnan(values), _NO_VALUE)
    column.refuse(np.isinf(values), "is infinite.")
    return values


def _are_whole(values: np.ndarray) -> bool:
    return bool(((values == np.floor(values)) & (np.abs(values) < _LARGEST_WHOLE)).all())
