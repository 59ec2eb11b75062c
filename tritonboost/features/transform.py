"""Derived columns for rows that took no part in training."""

from collections import ChainMap
from collections.abc import Mapping

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.categories import WAS_TEXT, Label
from tritonboost.data.table import Table
from tritonboost.features.city_hash import hash_label
from tritonboost.features.derived import (
    MISSING_CODE,
    Derived,
    Features,
    Masked,
    Predictor,
    PredictorScore,
    Subset,
    WordFlag,
)
from tritonboost.features.packing import LookedUp, locating, pack_tables
from tritonboost.features.text import find_tokens
from tritonboost_kernels.categorical.records import KeyColumns, Tables
from tritonboost_kernels.records import Array

UNSEEN = -1


def encode_categories(table: Table, codes: Mapping[int, Mapping[Label, int]]) -> np.ndarray:
    """Each row's code, or `UNSEEN`, in each column of `codes`: int32 (columns, rows)."""
    encoded = np.empty((len(codes), len(table.values)), np.int32)
    for row, (column, known) in zip(encoded, codes.items(), strict=True):
        coded = table.coded[column]
        coded = coded.compact() if len(coded.labels) > len(row) else coded
        np.array([known.get(label, UNSEEN) for label in coded.labels], np.int32).take(
            coded.codes, out=row
        )
    return encoded


def known_codes(features: Features, table: Table, column: int) -> Mapping[Label, int]:
    """The model's codes for a column. A model that hashes labels has one for each in `table`."""
    known = features.codes.get(column, {})
    if not features.dialect.hashes_labels:
        return known
    coded = table.coded[column].compact()
    hashes: dict[Label, int] = {}
    for place, label in enumerate(coded.labels):
        if label in ("True", "False") and coded.origin(place) != WAS_TEXT:
            hashes[label] = hash_label(str(int(label == "True")))  # CatBoost's spelling of booleans
        elif label is not None:
            hashes[label] = hash_label(label)
    return ChainMap(hashes, known)  # type: ignore[arg-type]


class Transformer:
    """Computes a model's derived features for new rows."""

    def __init__(self, features: Features, places: Mapping[Derived, int], n_columns: int) -> None:
        """`places` gives each derived feature's column in the result. Tables stay on the host."""
        self._features, self.places, self.width = features, places, n_columns + len(places)
        counted = {each: place for each, place in places.items() if isinstance(each, LookedUp)}
        self._tables = pack_tables(counted, locating(features.codes)) if counted else None
        in_sets = {each.column for each in features.derived if isinstance(each, Subset)}
        self._tested = {
            row: column for row, column in enumerate(features.codes) if column in in_sets
        }
        self._masked = {each: place for each, place in places.items() if isinstance(each, Masked)}
        self._words: dict[int, dict[str, int]] = {}
        self._outputs: dict[Predictor, dict[int, int]] = {}
        for each, place in places.items():
            if isinstance(each, WordFlag):
                self._words.setdefault(each.column, {})[each.token] = place
            elif isinstance(each, PredictorScore):
                self._outputs.setdefault(each.source, {})[each.index] = place

    def tables_on(self, backend: Backend) -> Tables | None:
        """Upload the lookup tables that `inputs` and `fill` take. None if there are none."""
        return backend.upload_all(self._tables)

    def inputs(self, table: Table, tables: Tables | None, backend: Backend) -> Array:
        """What the trees read, float32 (rows, width): the input columns, then the derived ones.

        A categorical column that is tested against sets holds its codes.
        """
        values = backend.upload(table.values)
        if not (self.places or self._tested):
            return values
        block = backend.zeros((len(values), self.width), np.float32)
        block[:, : values.shape[1]] = values
        self.fill(table, values, block, tables, backend)
        return block

    def fill(
        self, table: Table, values: Array, result: Array, tables: Tables | None, backend: Backend
    ) -> None:
        """Write the derived features into `result`, (rows, columns) with any strides.

        `values` is `table.values` on the backend.
        """
        known = {each: known_codes(self._features, table, each) for each in self._features.codes}
        codes = encode_categories(table, known)
        if tables is not None:
            backend.ops.look_up_statistics(
                tables, KeyColumns(backend.upload(codes), values), result
            )
        for row, column in self._tested.items():
            own = np.where(
                codes[row] == MISSING_CODE, np.float32("nan"), codes[row].astype(np.float32)
            )
            result[:, column] = backend.upload(own)
        for masked, place in self._masked.items():
            own = result[:, place]
            own[:] = values[:, masked.column]
            own[(own >= masked.low) & (own < masked.high)] = np.nan
        for column, places in self._words.items():
            flags = find_tokens(table.coded[column], list(places))
            flags = flags.astype(np.uint8 if result.itemsize == 1 else np.float32).toarray()
            result[:, list(places.values())] = backend.upload(flags)
        for source, outputs in self._outputs.items():
            scores = source.apply(table, backend)[:, list(outputs)]
            result[:, list(outputs.values())] = backend.upload(scores)
