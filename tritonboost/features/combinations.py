"""Which combinations a growing tree may try: what it has split on, with one more column."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tritonboost.features.derived import (
    Flag,
    Key,
    Part,
    Statistic,
    columns_of,
    complexity,
    make_key,
)
from tritonboost.features.fitting import Meaning
from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY, EQUALS


@dataclass(frozen=True)
class CombinationRules:
    counted: list[int]  # the columns that may be added
    max_complexity: int
    with_tests: bool  # whether splits on numbers and one-hot columns may enter keys
    monotone: np.ndarray  # these two are over the user's columns
    groups: np.ndarray | None

    def groups_holding(self, columns: set[int]) -> np.ndarray:
        assert self.groups is not None
        return np.all(self.groups[:, sorted(columns)], axis=1).astype(np.uint8)


class Proposals:
    """For one tree."""

    def __init__(self, rules: CombinationRules) -> None:
        self._rules = rules
        self._keys: dict[Key, None] = {}  # in the order of their splits, which settles ties
        self._tests: list[Part] = []
        self._used: set[int] = set()

    def note_key(self, key: Key) -> None:
        self._keys[key] = None
        self._used |= {part.column for part in key}

    def note_split(self, meaning: Meaning, threshold: float, missing_left: int) -> None:
        assert meaning is not None
        self._used |= set(columns_of(meaning))
        if isinstance(meaning, Statistic):
            self.note_key(meaning.source.key)
        elif isinstance(meaning, Flag):
            self._tests.append(Part(EQUALS, meaning.column, meaning.code))
        # Through a key, a constrained column could move predictions either way.
        elif isinstance(meaning, int) and not self._rules.monotone[meaning]:
            self._tests.append(Part(AT_LEAST, meaning, missing_left, threshold))

    def by_base(self) -> Iterator[list[Key]]:
        rules = self._rules
        tests = [make_key(self._tests)] if self._tests and rules.with_tests else []
        for base in *self._keys, *tests:
            if complexity(base) < rules.max_complexity:
                added = (
                    Part(CATEGORY, column) for column in rules.counted if self._may_add(column)
                )
                yield [make_key([*base, part]) for part in added if part not in base]

    def _may_add(self, column: int) -> bool:
        return self._rules.groups is None or any(self._rules.groups_holding(self._used | {column}))
