"""Reads and checks the values of a model file.

A fault raises a `ValueError` whose message completes "Cannot read the model file: ...".
"""

import json
import math
from typing import Any

import numpy as np

_INFINITIES = {"inf": math.inf, "-inf": -math.inf}  # JSON has no such numbers


def to_json(document: Any, escape: bool = True) -> bytes:
    """Compact JSON in UTF-8. With `escape`, characters outside ASCII are escaped."""
    text = json.dumps(document, separators=(",", ":"), allow_nan=False, ensure_ascii=escape)
    return f"{text}\n".encode()


def spell_threshold(threshold: float) -> float | str:
    """A threshold as JSON can hold it: an infinity becomes "inf" or "-inf"."""
    return str(threshold) if math.isinf(threshold) else threshold


def read_numbers(values: Any, name: str, dtype: type[np.generic]) -> np.ndarray:
    """Turn the list in field `name` into a 1-D array. Only a "threshold" may be infinite."""
    if name == "threshold":
        values = [_INFINITIES.get(cut, cut) if isinstance(cut, str) else cut for cut in values]
    kinds = {int} if issubclass(dtype, np.integer) else {int, float}
    is_list = isinstance(values, list) and set(map(type, values)) <= kinds
    require(is_list, f"{name} is not a list of {np.dtype(dtype)} numbers")
    with np.errstate(over="ignore"):
        array = np.array(values, dtype)
    is_bad = np.isnan(array) if name == "threshold" else ~np.isfinite(array)
    require(not is_bad.any(), f"{name} is not finite")
    return array


def are_distinct(values: Any, length: int, kinds: set[type]) -> bool:
    """Whether `values` is a list of `length` different values, all of one of the `kinds`."""
    if not isinstance(values, list) or len(found := set(map(type, values))) != 1:
        return False
    return found <= kinds and len(set(values)) == len(values) == length


def require(condition: object, problem: str) -> None:
    """Raise `ValueError(problem)` unless the condition holds."""
    if not condition:
        raise ValueError(problem)


def read_index(value: Any, name: str, stop: int, start: int = 0) -> int:
    """Return `value` if it is an int in `range(start, stop)`, and else raise."""
    require(type(value) is int and start <= value < stop, f"{name} is out of range")
    return int(value)
