"""What the columns of a table are called, and what they hold."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from tritonboost.data.breaks import Breaks

NUMBER, CATEGORY, TEXT, EMBEDDING = KINDS = "number", "category", "text", "embedding"
DECLARING = {"cat_features": CATEGORY, "text_features": TEXT, "embedding_features": EMBEDDING}


@dataclass(frozen=True)
class Columns:
    """The number, names and kinds of a table's columns."""

    count: int
    names: tuple[str, ...] | None
    kinds: tuple[str, ...] | None = None  # None if all are numbers
    # Of the numeric columns that trees see as ranks. None if there are none.
    breaks: Mapping[int, Breaks] | None = field(default=None, compare=False)
    # What the command line found written beside each column's numbers, such as "kg", or "".
    units: tuple[str, ...] | None = field(default=None, compare=False)
    # Only while a fit reads X for `init_model`: that model's thresholds on columns without breaks.
    # None for a column that it tests for sets of numbers or computes with. Ranks cannot serve it.
    earlier_thresholds: Mapping[int, np.ndarray | None] | None = field(default=None, compare=False)

    def of_kind(self, *kinds: str) -> list[int]:
        """The positions of the columns of any of these `KINDS`."""
        if self.kinds is None:
            return list(range(self.count)) if NUMBER in kinds else []
        return [column for column, kind in enumerate(self.kinds) if kind in kinds]

    def label(self, column: int) -> object:
        """A column's name for messages, or its position if it has none."""
        return column if self.names is None else self.names[column]

    def place(self, column: Any, parameter: str) -> int:
        """The position of a column that the user gave in `parameter`, by position or by name."""
        is_position = isinstance(column, Integral) and not isinstance(column, bool)
        places = {int(column)} if is_position and 0 <= int(column) < self.count else set()
        if (is_position or isinstance(column, str)) and str(column) in self._by_name:
            places.add(self._by_name[str(column)])
        if len(places) > 1:
            raise ValueError(
                f"In {parameter}, {column} is the name of one column and the position of another. "
                f"Give names as text, like '{column}'."
            )
        if places:
            return places.pop()
        raise ValueError(f"{parameter} names the column {column!r}, which X does not have.")

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names or ())}

    def __getstate__(self) -> dict[str, object]:
        """Pickle the fields, without cached properties."""
        return {each.name: getattr(self, each.name) for each in fields(self)}


def read_declared(parameters: Mapping[str, Any], columns: Columns) -> dict[int, str]:
    """The kinds that `cat_features` and the like give to columns."""
    kinds: dict[int, str] = {}
    for parameter, kind in DECLARING.items():
        given = parameters.get(parameter)
        for each in [] if given is None else as_list(given, parameter):
            if kinds.setdefault(column := columns.place(each, parameter), kind) != kind:
                raise ValueError(f"Column {each!r} is declared as both {kinds[column]} and {kind}.")
    return kinds


def as_list(given: Any, parameter: str) -> list[Any]:
    """The value of `parameter` as a list. A string or a scalar is refused."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ValueError(f"{parameter} needs a list where it has {given!r}.")
    return list(given)
