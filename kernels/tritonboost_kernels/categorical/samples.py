"""Random keys and their counts, for cases. `Size.features` is the number of keys."""

import numpy as np

from tritonboost_kernels.cases import Call, Case, Size
from tritonboost_kernels.categorical.ordered_counts.reference import count_in_order
from tritonboost_kernels.categorical.records import (
    AT_LEAST,
    CATEGORY,
    EQUALS,
    VALUE,
    Counts,
    KeyColumns,
    Keys,
    MeanTerms,
    Permutation,
)
from tritonboost_kernels.common.samples import make_derivatives, make_features

TIMED = Case(features=4)
# More rows than a tile of the running sums, and units of several rows with several outputs.
COUNTED = (
    Case(rows=2049, features=1, labels=600),
    Case(rows=130, features=2, skew=0.5, labels=7, outputs=2, unit_rows=3),
)


def make_codes(size: Size, labels: int) -> np.ndarray:
    """int32 (keys, rows), from 0 to `labels`."""
    rng, shape = size.rng(), (size.features, size.rows)
    return rng.integers(0, labels, shape, np.int32) * (rng.random(shape) >= size.skew)


def make_keys(size: Size, labels: int = 1000, combined: bool = False) -> tuple[Keys, KeyColumns]:
    """Each column is a key. If `combined`, it is joined by one part of every other kind."""
    threshold = int(np.float32(0.25).view(np.int32))
    parts = [
        [(CATEGORY, key, 0, 0)]
        + combined * [(EQUALS, 0, 1, 0), (AT_LEAST, key, key % 2, threshold), (VALUE, 0, 0, 0)]
        for key in range(size.features)
    ]
    bounds = np.cumsum([0, *map(len, parts)], dtype=np.int32)
    cells = KeyColumns(make_codes(size, labels), make_features(size, missing=combined))
    return Keys(bounds, np.array(parts, np.int32).reshape(-1, 4)), cells


class Counting:
    """The arguments of `count_in_order`. Each unit is `unit_rows` rows in a row of time."""

    def __init__(
        self, size: Size, labels: int = 1000, outputs: int = 1, unit_rows: int = 1
    ) -> None:
        codes, n_keys = make_codes(size, labels).astype(np.int64), size.features
        self.times = np.argsort(codes, kind="stable")
        self.hashes = np.take_along_axis(codes, self.times, axis=1)
        rows, units = size.rng().permutation(size.rows), np.arange(size.rows) // unit_rows
        self.permutation = Permutation(rows.astype(np.int32), units.astype(np.int32))
        self.terms = MeanTerms(make_derivatives(size, outputs), np.full((outputs, 2), 2.0**24))
        self.counts = Counts(
            np.zeros((n_keys, 2, size.rows), np.int32),
            np.zeros((n_keys, 2, size.rows + 1), np.int32),
            np.zeros((n_keys, outputs, 2, size.rows + 1), np.int64),
        )
        self.call = Call(self.hashes, self.times, self.permutation, self.terms, self.counts)

    def finished(self) -> "Counting":
        """With its `counts` filled."""
        self.call.run(count_in_order)
        return self

    def count_labels(self) -> np.ndarray:
        """int64 (keys,), once it is finished."""
        return self.counts.numbers[:, 0, -1].astype(np.int64) + 1
