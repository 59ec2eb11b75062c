"""Class labels, and the numbers that stand for them in training."""

from math import isqrt

import numpy as np

from tritonboost.backends.threads import map_blocks

_SAMPLE_ROWS, _MOST_COUNTED = 4093, 4


def find_classes(labels: np.ndarray) -> np.ndarray:
    """The sorted distinct labels. Raises if there is only one, or if y looks continuous."""
    if labels.dtype.kind not in "biufUO":
        raise TypeError(f"Class labels must be numbers, booleans or strings, not {labels.dtype}.")
    classes = _distinct(labels)
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; a classifier needs two.")
    if labels.dtype.kind == "f" and (classes != np.floor(classes)).any():
        raise ValueError(
            "Unknown label type: y is continuous. Use TritonBoostRegressor, or whole numbers."
        )
    are_numbers = labels.dtype.kind in "iuf"
    if len(classes) > (most := _most_classes(len(labels), are_numbers)):
        advice = " If they are classes, give them as strings." if are_numbers else ""
        raise ValueError(
            f"y has {len(classes):,} different values in {len(labels):,} rows, and a classifier "
            f"takes up to {most:,} there. Use TritonBoostRegressor for a measurement.{advice}"
        )
    return classes


def read_indicators(
    y: np.ndarray, classes: np.ndarray | None, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """A multi-label y, (rows, labels) of 0 and 1: as float32 (labels, rows), and those two values.

    They have y's type, unless the `classes` of a model or of the training set are given.
    """
    if y.dtype.kind not in "biuf" or not ((y == 0) | (y == 1)).all():
        raise ValueError(
            f"{name} has {y.shape[1]} columns, so it must hold only 0 and 1, with a column for "
            "each label. For several columns of classes, use MultiOutputClassifier."
        )
    if classes is not None and classes.tolist() != [0, 1]:
        raise ValueError(f"{name} has {y.shape[1]} columns, but the model's classes are in one.")
    classes = np.array([0, 1], y.dtype) if classes is None else classes
    return np.ascontiguousarray(y.T, np.float32), classes


def _most_classes(n_rows: int, are_numbers: bool) -> int:
    """The most classes allowed.

    Each costs a tree a round, so prices or counts that are taken for classes would keep a fit busy
    for days.
    """
    if are_numbers:
        return max(20, min(n_rows // 2, max(100, isqrt(25 * n_rows))))
    return max(100, n_rows // 2)


def refuse_other_labels(labels: np.ndarray, classes: np.ndarray, name: str) -> None:
    """Raise if any label is not among `classes`."""
    if others := set(_distinct(labels).tolist()) - set(classes.tolist()):
        raise ValueError(f"{name} has the label {min(others)!r}, which the model has no class for.")


def encode_labels(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's place in the sorted `classes`, as float32 of the labels' shape."""
    if labels.dtype == object and len(classes) > 2:
        place_of = {label: place for place, label in enumerate(classes.tolist())}
        return np.fromiter(map(place_of.__getitem__, labels.tolist()), np.float32, len(labels))
    places = np.empty(labels.shape, np.float32)

    def encode(rows: slice) -> None:
        own = labels[rows]
        places[rows] = own == classes[1] if len(classes) == 2 else np.searchsorted(classes, own)

    map_blocks(encode, len(labels))
    return places


def _distinct(labels: np.ndarray) -> np.ndarray:
    """The sorted distinct labels. Python's strings compare slowly, so they are hashed first."""
    if labels.dtype == object:
        return np.unique(np.fromiter(set(labels.tolist()), object))
    # Counting a few classes is quicker than sorting all rows.
    few = np.unique(labels[:: len(labels) // _SAMPLE_ROWS + 1])

    def count(rows: slice) -> int:
        return sum(int(np.count_nonzero(labels[rows] == each)) for each in few)

    if len(few) <= _MOST_COUNTED and sum(map_blocks(count, len(labels))) == len(labels):
        return few
    return np.unique(labels)
