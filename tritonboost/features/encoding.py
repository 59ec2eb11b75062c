"""Target statistics: the columns that stand for a key, and the table that a model keeps of them.

A key is encoded in one of two ways. If its labels' means are reliable, it gets those, with a level
for each label, so that a split divides the labels into two sets. Otherwise a row's own target would
show in its label's mean. The key then gets CatBoost's ordered statistics, and a count.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.data.columns import CATEGORY
from tritonboost.data.sets import RowSet
from tritonboost.features.counting import KeyCounter, Pack, sum_squares
from tritonboost.features.derived import Key, LevelScale, LevelTable, columns_in
from tritonboost.features.units import Units
from tritonboost_kernels.categorical.records import MeanTerms, Permutation, Statistics
from tritonboost_kernels.records import N_BINS, Array

_MOST_CUTS = N_BINS - 1
# Of an ordered mean, in standard deviations from the overall one. They thin out away from it.
_STEPS = np.arange(-15, 16) / 16
_ORDERED_CUTS = _STEPS / (1 - np.abs(_STEPS))
_COUNT_CUTS = np.unique(np.ceil(np.outer(1 << np.arange(30), [1, 1.25, 1.5, 1.75])))

_FEW_LABELS = 32  # so few labels are no easier to overfit than a numeric column
_HARMLESS_EXCESS = 0.0005  # the share of the loss that fitting the noise of plain means may add
_ORDERED_WASTE = 0.1  # the share of its signal that a label's first unit, with no history, wastes
_DECISIVE = 0.9  # the share of the variance that a combination must explain to get plain means
_MANY_COPIES = 8
_LEAST_STRENGTH, _MOST_STRENGTH = 1e-6, 50  # of the prior of a plain mean, in rows


class Encoding(NamedTuple):
    """A key's table for prediction, and the levels that the training rows get."""

    table: LevelTable
    of_rows: Array  # uint8 (the table's columns, rows): the levels to train on


class _Column(NamedTuple):
    """The settings of one statistic of one output. It becomes a row of `Statistics`."""

    output: int
    is_ordered: bool
    prior: float
    strength: float
    cuts: np.ndarray


class Encoder:
    """Encodes keys by the targets of one training set."""

    def __init__(
        self,
        data: RowSet,
        units: Units,
        permutation: Permutation,
        terms: MeanTerms,
        measure: str,
        counter: KeyCounter,
    ) -> None:
        """`permutation` and `terms` are on the counter's backend. `measure` names the terms."""
        self._units = units
        self._permutation = permutation
        self._terms = terms
        self._measure = measure
        self._counter, self._backend, self._scales = counter, counter.backend, to_host(terms.scales)
        self._is_by_label, self._offsets = _is_by_label(data, units), data.metadata.offsets

    def encode(self, keys: Sequence[Key]) -> list[Encoding]:
        """Compute each key's statistics. Its columns go by statistic, and within that by output."""
        return self._counter.map_packs(self._encode_pack, keys, self._permutation, self._terms)

    def _encode_pack(self, pack: Pack) -> Iterator[Encoding]:
        backend, counts, n_outputs = self._backend, pack.counts, len(self._scales)
        all_squares = sum_squares(pack, self._terms, backend)
        bounds = np.cumsum([0, *pack.count_labels()], dtype=np.int64)
        hashes = backend.zeros(int(bounds[-1]), np.int64)
        sums = backend.zeros((n_outputs, 2, len(hashes)), np.int64)
        backend.ops.tabulate_labels(counts, pack.hashes, backend.upload(bounds), hashes, sums)

        totals = to_host(counts.sums[0, ..., -1]) / self._scales
        labels = list(map(slice, bounds[:-1].tolist(), bounds[1:].tolist()))
        plans = [
            self._plan(key, sums[..., own], totals, squares)
            for key, own, squares in zip(pack.keys, labels, all_squares, strict=True)
        ]
        of_rows, of_labels = self._find_levels(pack, plans, np.diff(bounds))
        hashes, first = to_host(hashes), 0
        for key, own, plan, levels in zip(pack.keys, labels, plans, of_labels, strict=True):
            scales = tuple(map(self._describe, plan))
            table = LevelTable(columns_in(key), key, hashes[own].copy(), levels, scales)
            yield Encoding(table, of_rows[first : first + len(plan)])
            first += len(plan)

    def _plan(
        self, key: Key, sums: Array, totals: np.ndarray, squares: np.ndarray
    ) -> list[_Column]:
        """Choose a key's statistics: plain means if they are reliable, else ordered ones.

        `sums` are by label. `totals`, and the `squares` between and within labels, are (outputs,
        2).
        """
        n_labels, n_observations = sums.shape[2], self._units.n_observations
        means, row_weights = totals[:, 0] / totals[:, 1], totals[:, 1] / n_observations
        spreads = squares.sum(axis=1)
        explained = squares[:, 0] / np.where(spreads > 0, spreads, 1)
        if not self._has_reliable_means(key, n_labels, sum(explained.tolist()) / len(explained)):
            deviations = np.sqrt(spreads / totals[:, 1])
            # Under a low and a high prior, the gap between two means shows how few rows they have.
            ordered = [
                _Column(output, True, (mean + side * size) * row, row, mean + size * _ORDERED_CUTS)
                for side in (-1, 1)
                for output, (mean, size, row) in enumerate(
                    zip(means, deviations, row_weights, strict=True)
                )
            ]
            most = self._units.size - n_labels + 1
            return [*ordered, _Column(-1, False, 0, 1, _COUNT_CUTS[: most.bit_length() * 4])]

        ratios = _variance_ratio(explained, n_labels, max(n_observations, 2 * n_labels))
        strengths = n_observations / n_labels / np.maximum(ratios - 1, 1e-9)  # empirical Bayes
        strengths = np.clip(strengths, _LEAST_STRENGTH, _MOST_STRENGTH) * row_weights
        numerators, denominators = (to_host(sums) / self._scales[..., None]).swapaxes(0, 1)
        priors, n_columns = means * strengths, 1 if n_labels <= N_BINS else 2
        cuts = [
            _separate(each, n_columns * _MOST_CUTS)
            for each in (numerators + priors[:, None]) / (denominators + strengths[:, None])
        ]
        return [
            _Column(output, False, priors[output], strengths[output], own[first::n_columns])
            for first in range(n_columns)
            for output, own in enumerate(cuts)
        ]

    def _has_reliable_means(self, key: Key, n_labels: int, explained: float) -> bool:
        """Whether plain means are safe. `explained` is the share of variance between labels."""
        n_observations = self._units.n_observations
        if n_observations < 2 * n_labels:  # too few to tell a label's mean from its noise
            return self._is_by_label and len(key) == 1 and n_labels == self._units.size
        if len(key) > 1 and not self._units.lists_outcomes:
            return (1 - explained) * n_observations / (n_observations - n_labels) < 1 - _DECISIVE
        ratio = max(float(_variance_ratio(np.array(explained), n_labels, n_observations)), 1)
        waste = _ORDERED_WASTE * explained * n_labels / self._units.size
        return (
            n_labels <= _FEW_LABELS or n_labels / n_observations / ratio < _HARMLESS_EXCESS + waste
        )

    def _find_levels(
        self, pack: Pack, plans: list[list[_Column]], n_labels: np.ndarray
    ) -> tuple[Array, list[np.ndarray]]:
        """Bin the statistics into the rows' levels, on the device, and each key's table."""
        backend, columns = self._backend, [column for plan in plans for column in plan]
        key = np.repeat(np.arange(len(plans), dtype=np.int32), list(map(len, plans)))
        output, is_ordered, prior, strength, own_cuts = zip(*columns, strict=True)
        cuts = np.full((len(columns), N_BINS), np.nan)
        for padded, own in zip(cuts, own_cuts, strict=True):
            padded[: len(own)] = own
        starts = np.cumsum([0, *n_labels[key] + 1])  # with room for the unseen label
        statistics = Statistics(
            key, np.array(output, np.int32), np.array(is_ordered, np.int32),
            np.array(prior, np.float64), np.array(strength, np.float64), cuts, starts[:-1],
        )  # fmt: skip
        of_rows = backend.zeros((len(columns), len(self._permutation.rows)), np.uint8)
        of_labels = backend.zeros(int(starts[-1]), np.uint8)
        backend.ops.bin_statistics(
            pack.counts, pack.times, self._permutation.rows, self._terms.scales,
            backend.upload_all(statistics), of_rows, of_labels,
        )  # fmt: skip
        levels = to_host(of_labels)
        levels[starts[1:] - 1] = (cuts <= (statistics.prior / statistics.strength)[:, None]).sum(1)
        by_key = np.split(levels, starts[np.searchsorted(key, np.arange(1, len(plans)))])
        return of_rows, [
            each.reshape(-1, size + 1).copy() for each, size in zip(by_key, n_labels, strict=True)
        ]

    def _describe(self, column: _Column) -> LevelScale:
        measure = "count" if column.output < 0 else self._measure
        cuts = column.cuts
        if measure == "mean" and self._offsets is not None:
            cuts = cuts + self._offsets[column.output]
        return LevelScale(measure, max(column.output, 0), tuple(cuts.tolist()))


def _is_by_label(data: RowSet, units: Units) -> bool:
    """Whether a column with a label for each unit is what the table is about, and not a row's id.

    Such a table was summed up by label, or lists its labels over and over, some more than others.
    """
    columns, metadata = data.table.columns, data.metadata
    if len(columns.of_kind(CATEGORY)) < columns.count:
        return False
    if metadata.n_rows >= _MANY_COPIES * units.size:
        return bool(np.ptp(np.unique(units.of_rows, return_counts=True)[1]))
    sizes = (each for each in (metadata.weights, metadata.base_margin) if each is not None)
    return columns.count == 1 and metadata.classes is None and any(np.ptp(each) for each in sizes)


def _variance_ratio(explained: np.ndarray, n_labels: int, n_observations: float) -> np.ndarray:
    """Fisher's F statistic, which is about 1 if the labels differ by chance alone."""
    noise = np.maximum(1 - explained, 1e-12) / (n_observations - n_labels)
    return explained / max(n_labels - 1, 1) / noise


def _separate(means: np.ndarray, most: int) -> np.ndarray:
    """At most `most` cuts: between all means, or else half spaced by rank and half by value."""
    distinct = np.unique(means)
    cuts = distinct[:-1] + np.diff(distinct) / 2
    if len(cuts) <= most:
        return cuts
    shares = np.arange(1, most // 2 + 1) / (most // 2 + 1)
    by_size = np.searchsorted(cuts[:-1], distinct[0] + shares * (distinct[-1] - distinct[0]))
    return cuts[np.union1d((shares * len(cuts)).astype(np.intp), by_size)]
