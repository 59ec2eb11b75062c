"""The estimators' parameters: their ranges, and what they are when left unset."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from tritonboost_kernels.records import N_BINS

_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_LARGEST_INTEGER = 2**31 - 1


@dataclass(frozen=True)
class Parameters:
    """Checked and complete. The defaults are XGBoost's."""

    n_estimators: int = 100
    learning_rate: float = 0.3
    max_depth: int = 6
    max_bin: int = 256
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    gamma: float = 0.0
    min_child_weight: float = 1.0
    max_delta_step: float = 0.0
    precision: str = "auto"
    random_state: int = 0


# Other numbers may be any float32 from 0 up.
_INTEGER_RANGES = {
    "n_estimators": (0, _LARGEST_INTEGER),
    "max_depth": (1, 64),
    "max_bin": (2, N_BINS),
    "random_state": (0, 2**32 - 1),
}
_CHOICES = {"precision": ("auto", "fast", "high")}


def resolve_parameters(given: Mapping[str, Any]) -> Parameters:
    """Check the parameters that are set, and fill in those that are None."""
    names = [field.name for field in fields(Parameters) if given.get(field.name) is not None]
    return Parameters(**{name: _check(name, given[name]) for name in names})


def _check(name: str, value: Any) -> Any:
    if name in _CHOICES:
        return check_choice(name, value, _CHOICES[name])
    is_integer = name in _INTEGER_RANGES
    low, high = _INTEGER_RANGES.get(name, (0, _LARGEST_FLOAT))
    is_number = isinstance(value, Integral if is_integer else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        wanted = f"an integer from {low} to {high}" if is_integer else "a finite number from 0 up"
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")
    return int(value) if is_integer else float(value)


def check_choice(name: str, value: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {choices}, not {value!r}.")
    return value


def refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    """Raise an error that names each unknown parameter and the valid one nearest to it."""
    known = list(known)
    unknown = [
        f"{name!r} (the nearest is {difflib.get_close_matches(name, known, 1, cutoff=0)[0]!r})"
        for name in given
        if name not in known
    ]
    if unknown:
        raise ValueError(f"Unknown parameter {', '.join(unknown)}.")
