"""Derived columns for rows that took no part in training."""

from collections.abc import Mapping

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.categories import Label
from tritonboost.data.table import Table
from tritonboost.features.derived import Derived, Flag, Output, Predictor, Statistic, Word
from tritonboost.features.packing import locating, pack_tables
from tritonboost.features.text import find_tokens
from tritonboost_kernels.categorical.records import Cells
from tritonboost_kernels.records import Array

UNSEEN = -1


def encode_categories(table: Table, codes: Mapping[int, Mapping[Label, int]]) -> np.ndarray:
    """int32 (columns of `codes`, rows)."""
    encoded = np.empty((len(codes), len(table.values)), np.int32)
    for row, (column, known) in zip(encoded, codes.items(), strict=True):
        coded = table.coded[column]
        coded = coded.compact() if len(coded.labels) > len(row) else coded
        np.array([known.get(label, UNSEEN) for label in coded.labels], np.int32).take(
            coded.codes, out=row
        )
    return encoded


class Transformer:
    def __init__(
        self,
        columns: Mapping[Derived, int],
        codes: Mapping[int, Mapping[Label, int]],
        backend: Backend,
    ) -> None:
        """`columns` says where each derived one goes."""
        self._codes, self._backend = codes, backend
        counted = {
            each: place for each, place in columns.items() if isinstance(each, Statistic | Flag)
        }
        self.tables = pack_tables(counted, locating(codes), backend) if counted else None
        self._words: dict[int, dict[str, int]] = {}
        self._outputs: dict[Predictor, dict[int, int]] = {}
        for each, place in columns.items():
            if isinstance(each, Word):
                self._words.setdefault(each.column, {})[each.token] = place
            elif isinstance(each, Output):
                self._outputs.setdefault(each.source, {})[each.index] = place

    def fill(self, table: Table, values: Array, result: Array) -> None:
        """`values` are the table's, on the backend. `result` is (rows, columns) of any strides."""
        backend = self._backend
        if self.tables is not None:
            codes = backend.upload(encode_categories(table, self._codes))
            backend.ops.look_up_statistics(self.tables, Cells(codes, values), result)
        for column, places in self._words.items():
            flags = find_tokens(table.coded[column], list(places)).astype(np.uint8).toarray()
            block = backend.zeros(flags.shape, np.uint8 if result.itemsize == 1 else np.float32)
            block[:] = backend.upload(flags)
            result[:, list(places.values())] = block
        for source, outputs in self._outputs.items():
            values = source.apply(table, backend)[:, list(outputs)]
            result[:, list(outputs.values())] = backend.upload(values)
