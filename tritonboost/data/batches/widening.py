"""Find the columns of a table of batches that float32 would damage."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from tritonboost.data.batches.source import Part
from tritonboost.data.batches.values import StreamedValues
from tritonboost.data.numeric import Numbers
from tritonboost.data.sampling import all_sampled_rows
from tritonboost.data.shard import Shard
from tritonboost.data.table import open_numbers, row_blocks
from tritonboost.data.widening import find_breaks, find_largest

_NOTHING = np.zeros(0, np.int64)


def widen_streamed(values: StreamedValues, shard: Shard, seed: int) -> StreamedValues:
    """The held rows, read with ranks in the damaged columns.

    The pass that fetches a sample for this also fetches those for the cuts of `seed`, and others.
    """
    rows = shard.find(all_sampled_rows(shard.n_rows, values.shape[1], seed))
    with shard.together():
        values = replace(values, batches=values.batches.with_sample(rows))
    columns = find_breaks(values.columns, _StreamedDigits(values, shard), shard)
    return replace(values, columns=columns)


class _StreamedDigits:
    """The `Digits` of a table of batches."""

    def __init__(self, values: StreamedValues, shard: Shard) -> None:
        self._values, self._batches, self._columns = values, values.batches, values.columns
        self._survey, self._shard = values.batches.survey(values.columns), shard

    def list_inexact(self) -> list[int]:
        """The columns whose type, in any batch, holds numbers that float32 does not."""
        return sorted(self._survey.inexact)

    def take(self, rows: np.ndarray, columns: list[int]) -> np.ndarray:
        """Some rising rows of some columns, as float64 (rows, columns)."""
        parts = self._batches[rows].map(
            lambda part: self._open(part).take(np.arange(len(part)), columns)
        )
        return np.concatenate([np.zeros((0, len(columns))), *parts])

    def find_largest(self) -> np.ndarray:
        """Each column's greatest magnitude, as float32 (columns,)."""
        values, survey = self._values, self._survey
        with self._shard.together():
            if survey.largest is not None and len(values) == len(survey.labels.values):
                return survey.largest
            blocks = (find_largest(values[rows]) for rows in row_blocks(*values.shape))
            return np.max([np.zeros(values.shape[1], np.float32), *blocks], axis=0)

    def find_distinct(self, units: Mapping[int, str]) -> Iterator[np.ndarray]:
        """The sorted distinct values of some columns, each read in its unit. It takes one pass."""
        found: dict[int, list[np.ndarray]] = {column: [] for column in units}

        def add(part: Part) -> None:
            numbers = self._open(part)
            for column, own in found.items():
                if len(present := numbers.read(column, units[column])[1]):
                    own.append(np.unique(present))
                    # Merging only when the values have doubled keeps the sorts' total time low.
                    if sum(map(len, own)) > 2 * len(own[0]):
                        own[:] = [np.unique(np.concatenate(own))]

        if units:
            with self._shard.together():
                self._batches.map(add)
        return (np.unique(np.concatenate(found.pop(each) or [_NOTHING])) for each in units)

    def _open(self, part: Part) -> Numbers:
        return open_numbers(part, self._columns, None)
