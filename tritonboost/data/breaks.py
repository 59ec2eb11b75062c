"""Columns that float32 would damage, and times, as ranks among some breaks.

Trees only compare, so a rank serves as well as the value. In training the breaks lie between all
the column's values. A model keeps just those that its trees split at.
"""

from dataclasses import dataclass

import numpy as np

from tritonboost_kernels.records import Array

# What a column's values are. Times are counted in microseconds, and instants from 1970 in UTC.
NUMBERS, INSTANTS, DURATIONS, TIMES_OF_DAY = UNITS = (
    "numbers", "dates and times", "durations", "times of day",
)  # fmt: skip
MOST_BREAKS = (1 << 24) - 1  # float32 holds no higher rank
_OVERFLOW = 2.0**128  # where float32 has infinity, to the rules of rounding


@dataclass(frozen=True, eq=False)
class Breaks:
    """The sorted boundaries of one column. A value's rank is the number at or below it."""

    unit: str
    values: np.ndarray  # rising: float64, or 64-bit integers
    is_blurred: np.ndarray  # whether float32 would move a training value across each

    @staticmethod
    def none(unit: str) -> "Breaks":
        """An instance without breaks, under which every value has rank 0."""
        return Breaks(unit, np.zeros(0, np.int64), np.zeros(0, bool))

    @staticmethod
    def between(unit: str, distinct: np.ndarray) -> "Breaks":
        """Breaks halfway between the rising `distinct` values, and always above the lower one."""
        low, high = distinct[:-1], distinct[1:]
        if distinct.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                values = np.fmax(low / 2 + high / 2, np.nextafter(low, high))
        else:
            values = np.maximum((low >> 1) + (high >> 1) + ((low | high) & 1), low + 1)
        with np.errstate(over="ignore"):
            narrow, edges = distinct.astype(np.float32), round_up(values)
        return Breaks(unit, values, ~((narrow[:-1] < edges) & (edges <= narrow[1:])))

    @staticmethod
    def of_thresholds(thresholds: np.ndarray, dtype: np.dtype) -> "Breaks":
        """Breaks that divide values of `dtype` as these thresholds divide their float32 forms.

        Each is the least value that rounds to its threshold. Nothing is below -inf, so it has none.
        """
        high = np.unique(thresholds[thresholds > -np.inf])
        with np.errstate(over="ignore"):
            ends = np.array([np.nextafter(high, np.float32("-inf")), high], np.float64)
            middle = ends.clip(-_OVERFLOW, _OVERFLOW).mean(axis=0)
            rounds_down = middle.astype(np.float32) < high
        values = np.where(rounds_down, np.nextafter(middle, np.inf), middle)
        if dtype.kind in "iu":  # float64 would merge large integers, so those stay integers
            limits = np.iinfo(dtype)
            if ((np.abs(middle) > 2**53) & (limits.min < middle) & (middle < limits.max)).all():
                values = middle.astype(dtype) + rounds_down
        return Breaks(NUMBERS, values, np.zeros(len(values), bool))

    def rank(self, column: Array) -> Array:
        """The float32 ranks of a 1-D NumPy array or GPU tensor. NaN stays NaN."""
        ranks: Array
        if isinstance(column, np.ndarray):
            ranks = np.searchsorted(self.values, column, "right").astype(np.float32)
        else:
            import torch

            is_whole = self.values.dtype == np.int64 and not column.is_floating_point()
            column = (column.long() if is_whole else column.double()).contiguous()
            values = column.new_tensor(self.values.astype(np.int64 if is_whole else np.float64))
            ranks = torch.searchsorted(values, column, right=True).float()
        ranks[column != column] = np.nan
        return ranks

    def join(self, other: "Breaks") -> "Breaks":
        """The union of two sets of breaks."""
        if not len(self.values) or not len(other.values):
            return self if len(self.values) else other
        values = np.union1d(self.values, other.values)
        blurred = np.concatenate([each.values[each.is_blurred] for each in (self, other)])
        return Breaks(self.unit, values, np.isin(values, blurred))

    def at(self, thresholds: np.ndarray) -> "Breaks":
        """Keep only the breaks that these thresholds on the ranks stand for."""
        places = np.unique(np.ceil(thresholds[self._is_inside(thresholds)])).astype(np.intp) - 1
        return Breaks(self.unit, self.values[places], self.is_blurred[places])

    def translate(self, thresholds: np.ndarray, into: np.ndarray) -> np.ndarray:
        """Map thresholds on ranks to float32: one that stands for break k becomes `into[k]`."""
        result = np.where(thresholds > 0, np.float32("inf"), np.float32("-inf"))
        inside = self._is_inside(thresholds)
        result[inside] = into[np.ceil(thresholds[inside]).astype(np.intp) - 1]
        return result

    def spell(self, threshold: float) -> str:
        """The value that a threshold on the ranks stands for."""
        if not 0 < threshold <= len(self.values):
            return "inf" if threshold > 0 else "-inf"
        value = self.values[int(np.ceil(threshold)) - 1].item()
        if self.unit == NUMBERS:
            return str(value).removesuffix(".0")
        return spell_time(value, self.unit)

    def _is_inside(self, thresholds: np.ndarray) -> np.ndarray:
        return (thresholds > 0) & (thresholds <= len(self.values))


def spell_time(microseconds: float, unit: str) -> str:
    """An instant, a duration or a time of day, as `unit` says."""
    if unit == DURATIONS:
        return f"{microseconds / 1e6:.15g} s"
    text = str(np.datetime64(int(microseconds), "us")).replace("T", " ").removesuffix(".000000")
    return text if unit == INSTANTS else text.partition(" ")[2]


def round_up(values: np.ndarray, *, strictly: bool = False) -> np.ndarray:
    """The least float32 at or above each value, or with `strictly` above it."""
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
        is_short = nearest <= values if strictly else nearest < values
        return np.where(is_short, np.nextafter(nearest, np.float32("inf")), nearest)
