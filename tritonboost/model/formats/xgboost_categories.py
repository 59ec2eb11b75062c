"""The lists of categories in XGBoost's model, by which it recodes a frame's columns."""

import re
from itertools import accumulate
from typing import Any

import numpy as np

from tritonboost.data.numerals import NUMERAL
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.fields import require
from tritonboost.model.formats.label_tables import list_known_labels

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_INT64 = 15  # XGBoost's number for that type
_MOST_OWN_CODES = 1 << 16  # XGBoost keeps a bit for every code at every split


def list_categories(ensemble: Ensemble) -> dict[int, list[str]]:
    """Each categorical column's labels, in the order of their codes in XGBoost.

    It takes a number in an array as a code, so small whole numbers are their own codes.
    """
    labels = list_known_labels(ensemble)
    if imported := ensemble.features.dialect.labels:  # their arrays hold codes already
        return {
            column: [each for each in dict.fromkeys([*first, *own]) if each is not None]
            for (column, own), first in zip(labels.items(), imported, strict=False)
        }
    for column, own in labels.items():
        own.sort(key=int if _are_integers(own) else str)
        if _are_integers(own) and int(own[0]) >= 0 and int(own[-1]) < _MOST_OWN_CODES:
            labels[column] = list(map(str, range(int(own[-1]) + 1)))
        elif ensemble.columns.names is None and column in ensemble.features.codes:
            require(
                not (own and all(map(NUMERAL.fullmatch, own))),
                f"XGBoost takes an array's numbers as codes, and the labels of column {column} are "
                f"not whole numbers from 0 to {_MOST_OWN_CODES - 1:,}. Fit on a frame",
            )
    return labels


def describe_categories(labels: dict[int, list[str]], n_columns: int) -> dict[str, Any]:
    """The model's field `cats`."""
    encodings, orders = zip(
        *(_encode(labels.get(each, [])) for each in range(n_columns)), strict=True
    )
    return {
        "enc": list(encodings),
        "feature_segments": list(accumulate(map(len, orders), initial=0)),
        "sorted_idx": [place for order in orders for place in order],
    }


def _encode(labels: list[str]) -> tuple[dict[str, Any], list[int]]:
    """One column's entry, and its codes in the order in which XGBoost searches them."""
    if _are_integers(labels):
        numbers = list(map(int, labels))
        return {"type": _INT64, "values": numbers}, np.argsort(numbers).tolist()
    texts = [np.frombuffer(each.encode(), np.int8).tolist() for each in labels]
    offsets = list(accumulate(map(len, texts), initial=0)) if texts else []
    encoding = {"offsets": offsets, "values": [byte for text in texts for byte in text]}
    return encoding, sorted(range(len(texts)), key=texts.__getitem__)


def _are_integers(labels: list[str]) -> bool:
    return bool(labels) and all(
        _INTEGER.fullmatch(each) and abs(int(each)) < 2**63 for each in labels
    )
