"""Warnings about labels that look like numbers, as `10+ years` does. They may well be meant."""

import re
import warnings

import numpy as np
import pyarrow as pa

from tritonboost.cli.column import Column
from tritonboost.cli.spelling import quote

# Such as 12, 12 kg, 36 months or USD 12.
_QUANTITY = re.compile(r"([A-Z]{3} )?[-+<>~]? ?\d[\d.,]* ?\D{0,12}")
_FEW_CLASSES = 20


def warn_of_numeric_labels(column: Column, labels: pa.ChunkedArray) -> None:
    """Warn if a feature is categorical only because its quantities are written as text."""
    distinct = labels.unique().drop_null().to_pylist()
    quantities = list(filter(_QUANTITY.fullmatch, distinct))
    if 2 * len(quantities) > len(distinct) and not (
        column.is_dictionary or column.matches(r"^(0\d+|\d{19,})$")
    ):
        warnings.warn(
            f"column {column.name!r} is categorical, since it holds text such as "
            f"{quote(quantities[0])}. Make it plain numbers, or confirm with --cat-features.",
            stacklevel=1,
        )


def warn_of_numeric_classes(column: Column, classes: np.ndarray) -> None:
    """Warn if a text target has so many classes that regression was probably meant."""
    distinct = list(dict.fromkeys(classes.tolist()))
    if len(distinct) > _FEW_CLASSES and (
        2 * len(distinct) > len(classes) or all(map(_QUANTITY.fullmatch, distinct))
    ):
        warnings.warn(
            f"the target {column.name!r} is text, so it has {len(distinct):,} classes, such as "
            f"{quote(distinct[0])}. For regression, make it plain numbers.",
            stacklevel=1,
        )
