"""The derived columns of a model, as plain data. Equal ones are interchangeable."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.categories import Label
from tritonboost.data.table import Table
from tritonboost.features.dialect import OURS, Dialect
from tritonboost_kernels.categorical.records import CATEGORY


class Component(NamedTuple):
    """One element of a key: a categorical column, or a test of a column.

    A *key* is what a target statistic groups rows by: one column, or a combination of components.
    `categorical.records` has the kinds.
    """

    kind: int
    column: int
    code: int = 0
    threshold: float = 0.0


Key = tuple[Component, ...]


def make_key(components: Iterable[Component]) -> Key:
    """A key in canonical form: its components sorted, and without repeats."""
    return tuple(sorted(set(components)))


def columns_in(key: Key) -> tuple[int, ...]:
    """The input columns that a key reads, in rising order."""
    return tuple(sorted({component.column for component in key}))


def complexity(key: Key) -> int:
    """A key's size for `max_ctr_complexity`: its categorical columns, plus 1 if it has tests."""
    n_columns = sum(component.kind == CATEGORY for component in key)
    return n_columns + (n_columns < len(key))


@dataclass(frozen=True, eq=False)
class Fitted:
    """Something learned from the training rows. It equals any other with the same contents."""

    columns: tuple[int, ...]  # the input columns that it reads

    def __hash__(self) -> int:
        return hash((self.columns, getattr(self, "key", None)))

    def __eq__(self, other: object) -> bool:
        names = (each.name for each in fields(self))
        return other is self or (
            type(other) is type(self)
            and all(_are_equal(getattr(self, name), getattr(other, name)) for name in names)
        )


def _are_equal(first: object, second: object) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return first == second


# What a target statistic averages: the rows of a class, y, its rank, y less what `base_margin`
# predicts, or y over that. Or it counts the label's rows.
MEASURES = "rate", "mean", "rank", "residual", "ratio", "count"


class LevelScale(NamedTuple):
    """What the levels of a column stand for. Predictions do not need it; plots do."""

    measure: str
    output: int  # the class or the target
    cuts: tuple[float, ...]  # a level is the number of these at or below the statistic


@dataclass(frozen=True, eq=False)
class LevelTable(Fitted):
    """The target statistics of one key, as a level for each of its labels."""

    key: Key
    hashes: np.ndarray  # int64, rising
    levels: np.ndarray  # uint8 (statistics, hashes + 1); the last is for an unseen label
    scales: tuple[LevelScale, ...]


@dataclass(frozen=True, eq=False)
class CountTable(Fitted):
    """The rows and hits of a key's labels, as CatBoost's models and file format 1 hold them."""

    key: Key
    hashes: np.ndarray  # int64, rising
    counts: np.ndarray  # int32 (1 + channels, hashes): the rows, then each channel's hits

    @staticmethod
    def of(key: Key, hashes: np.ndarray, counts: np.ndarray) -> "CountTable":
        """Build the table, with its `columns` taken from the key."""
        return CountTable(columns_in(key), key, hashes, counts)


@dataclass(frozen=True, eq=False)
class Predictor(Fitted):
    """A source of float scores: a small model of a text or a vector, or `Arithmetic`."""

    @property
    def width(self) -> int:
        """The number of scores that `apply` gives for each row."""
        raise NotImplementedError

    def apply(self, table: Table, backend: Backend) -> np.ndarray:
        """Score the table's rows: float32 (rows, width) on the host."""
        raise NotImplementedError


class CtrFormula(NamedTuple):
    """A statistic of a `CountTable`: `((hits + prior) / (count + strength) + shift) * scale`."""

    channel: int  # -1 asks for the count itself, in four levels to a doubling
    prior: float = 0.0
    strength: float = 1.0
    shift: float = 0.0
    scale: float = 1.0
    is_whole: int = 1  # 1 to round it down

    def apply(self, count: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """The statistic as float32, from equally shaped arrays of counts and hits."""
        count, hits = count.astype(np.float32), hits.astype(np.float32)
        if self.channel < 0:  # the exponent and two bits of the mantissa
            return np.maximum((count.view(np.int32) >> 21) - (127 << 2) + 1, 0).astype(np.float32)
        prior, strength, shift, scale = np.array(self[1:-1], np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            value = ((hits + prior) / (count + strength) + shift) * scale
        return np.floor(value) if self.is_whole else value


@dataclass(frozen=True)
class TargetStatistic:
    """One of the target statistics of a key."""

    source: LevelTable
    index: int


@dataclass(frozen=True)
class Ctr:
    """A CatBoost-style counter: a formula applied to the counts of a row's label."""

    source: CountTable
    formula: CtrFormula

    def __setstate__(self, state: dict[str, object]) -> None:
        """Restore the fields by position, since release 1's pickles name the formula otherwise."""
        vars(self).update(zip(("source", "formula"), state.values(), strict=True))


@dataclass(frozen=True)
class PredictorScore:
    """Score number `index` of a `Predictor`."""

    source: Predictor
    index: int


@dataclass(frozen=True)
class OneHot:
    """A feature that is 1 in the rows of one category, and else 0."""

    column: int
    code: int


@dataclass(frozen=True)
class WordFlag:
    """A feature that is 1 in the texts that hold a token, and else 0."""

    column: int
    token: str


@dataclass(frozen=True)
class Subset:
    """A feature that is 1 where a column's code or whole number is in a set. NaN stays NaN."""

    column: int
    codes: tuple[int, ...]


@dataclass(frozen=True)
class Nonzero:
    """A numeric column with its zeros taken as missing."""

    column: int


@dataclass(frozen=True)
class Masked:
    """A numeric column, missing from `low` up to `high`. Among ranks, it stands for `Nonzero`."""

    column: int
    low: float
    high: float


# Other libraries' models have the last three. Evaluators test the last two on the column itself.
Derived = TargetStatistic | Ctr | PredictorScore | OneHot | WordFlag | Masked | Subset | Nonzero
MISSING_CODE = -2  # a code that `Subset` takes as missing


def columns_of(feature: Derived | int) -> tuple[int, ...]:
    """The user's columns behind a derived one, or behind one of those themselves."""
    if isinstance(feature, int):
        return (feature,)
    if isinstance(feature, TargetStatistic | Ctr | PredictorScore):
        return feature.source.columns
    return (feature.column,)


@dataclass(frozen=True, eq=False)
class Features:
    """A model's derived features and category codes.

    In a model of n columns, a tree's feature `n + k` is `derived[k]`.
    """

    derived: tuple[Derived, ...] = ()
    codes: Mapping[int, Mapping[Label, int]] = field(default_factory=dict)  # by categorical column
    dialect: Dialect = OURS


# The names under which release 1's pickles refer to these classes.
_PICKLED_NAMES = {
    "Part": Component, "Recipe": CtrFormula, "Statistic": Ctr, "Output": PredictorScore,
    "Flag": OneHot, "Word": WordFlag,
}  # fmt: skip


def __getattr__(name: str) -> type:
    if name not in _PICKLED_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _PICKLED_NAMES[name]
