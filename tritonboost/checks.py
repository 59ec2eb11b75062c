"""Checks of single arguments, with errors that give the name and what it may be."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

LARGEST_FLOAT = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Integer:
    low: int
    high: int = 2**31 - 1

    def check(self, name: str, value: Any) -> int:
        if isinstance(value, bool) or not isinstance(value, Integral) or not self._holds(value):
            wanted = f"an integer from {self.low} to {self.high}"
            raise ValueError(f"{name} must be {wanted}, not {value!r}.")
        return int(value)

    def _holds(self, value: Any) -> bool:
        return bool(self.low <= value <= self.high)


@dataclass(frozen=True)
class Number:
    """An interval, as float32 sees it. `ends` says which ends belong to it, like "(]"."""

    low: float = 0
    high: float = np.inf
    ends: str = "[)"

    def check(self, name: str, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real) or not self._holds(value):
            interval = f"{self.ends[0]}{self.low}, {self.high}{self.ends[1]}"
            raise ValueError(f"{name} must be a finite number in {interval}, not {value!r}.")
        return float(value)

    def _holds(self, value: Any) -> bool:
        if not (abs(value) <= LARGEST_FLOAT and self.low <= value <= self.high):
            return False
        excluded = {"(": self.low, ")": self.high}
        return all(np.float32(value) != excluded[end] for end in self.ends if end in excluded)


@dataclass(frozen=True)
class Choice:
    choices: Iterable[str]

    def check(self, name: str, value: Any) -> str:
        if not (isinstance(value, str) and value in self.choices):
            raise ValueError(f"{name} must be one of {list(self.choices)}, not {value!r}.")
        return value
