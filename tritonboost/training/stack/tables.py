"""The sets of several runs as one table, in which each run reads its own block of columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.metadata import Metadata
from tritonboost.training.run import PreparedRun
from tritonboost_kernels.records import GROUP_FEATURES, Array, Bins


class BinnedSets:
    """The bins of a run's training set and then of its evaluation sets. Runs may share them."""

    def __init__(self, prepared: PreparedRun, backend: Backend) -> None:
        bins, self.cuts = prepared.training.features.bin(prepared.run.parameters.max_bin, backend)
        others = (each.features.apply_cuts(self.cuts, backend) for each in prepared.evaluated)
        self.bins = [bins, *others]
        self.n_cuts, self.has_missing = to_host(bins.n_cuts), to_host(bins.has_missing)
        n_outputs, own = prepared.run.task.n_outputs, np.arange(len(self.n_cuts))
        # int32 (outputs, features), as `Bins.columns`. It is the same in all the sets.
        self.columns = (
            np.tile(own, (n_outputs, 1)) if bins.columns is None else to_host(bins.columns)
        )


@dataclass(frozen=True)
class StackedSet:
    """One set of each run. A shorter one is padded with copies of its last row, of weight 0."""

    bins: Bins
    targets: Array  # float32 (runs, targets, rows)
    weights: Array  # float32 (runs, rows)
    margins: Array  # float32 (runs, outputs, rows)

    @property
    def by_tree(self) -> Array:
        """`margins` as (trees, rows), in the same memory."""
        return self.margins.reshape(-1, self.margins.shape[2])

    def take(self, runs: np.ndarray, backend: Backend) -> "StackedSet":
        """The sets of some of the runs, with their margins so far."""
        n_outputs = self.margins.shape[1]
        trees = (runs[:, None] * n_outputs + np.arange(n_outputs)).ravel()
        bins = self.bins._replace(columns=backend.upload(self.bins.columns, trees))
        by_run = (backend.upload(each, runs) for each in (self.targets, self.weights, self.margins))
        return StackedSet(bins, *by_run)


def stack_set(
    index: int,
    binned: Sequence[BinnedSets],
    metadata: Sequence[Metadata],
    margins: Sequence[Array],
    backend: Backend,
) -> StackedSet:
    """Stack the set `index` of each run, from its bins, its targets and its starting margins."""
    n_rows = max(each.n_rows for each in metadata)
    distinct = list(dict.fromkeys(metadata))  # the runs of a search have a few folds between them
    targets = np.stack([_pad(each.targets, n_rows) for each in distinct])
    weights = np.zeros((len(distinct), n_rows), np.float32)
    for own, each in zip(weights, distinct, strict=True):
        own[: each.n_rows] = 1 if each.weights is None else each.weights
    places = {each: place for place, each in enumerate(distinct)}
    order = np.array([places[each] for each in metadata])

    stacked = backend.zeros((len(margins), len(margins[0]), n_rows), np.float32)
    for padded, own in zip(stacked, margins, strict=True):
        padded[:, : own.shape[1]], padded[:, own.shape[1] :] = own, own[:, -1:]
    targets, weights = (backend.upload(backend.upload(each), order) for each in (targets, weights))
    return StackedSet(_stack_bins(index, binned, n_rows, backend), targets, weights, stacked)


def _pad(values: np.ndarray, n_rows: int) -> np.ndarray:
    return np.pad(values, [(0, 0), (0, n_rows - values.shape[1])], "edge")


def _stack_bins(index: int, binned: Sequence[BinnedSets], n_rows: int, backend: Backend) -> Bins:
    """Each distinct table is a block of columns. A last group of zeros serves absent features."""
    starts, width = {}, 0
    for each in dict.fromkeys(binned):
        starts[each], width = width, width + each.bins[index].by_row.shape[1]
    by_row = backend.zeros((n_rows, width + GROUP_FEATURES), np.uint8)
    for each, start in starts.items():
        own = each.bins[index].by_row
        block = by_row[:, start : start + own.shape[1]]
        block[: len(own)], block[len(own) :] = own, own[-1:]

    n_features = max(len(each.n_cuts) for each in starts)
    columns = np.concatenate(
        [_place_columns(each, starts[each], width, n_features) for each in binned]
    )
    # A cut that only another run has would leave a child empty here, and so is never taken.
    n_cuts, has_missing = (
        np.max([np.pad(own, (0, n_features - len(own))) for own in arrays], axis=0)
        for arrays in zip(*((each.n_cuts, each.has_missing) for each in starts), strict=True)
    )
    return Bins(*map(backend.upload, (by_row, by_row.T, n_cuts, has_missing, columns)))


def _place_columns(own: BinnedSets, start: int, zeros: int, n_features: int) -> np.ndarray:
    """int32 (outputs, features). The features of a group must be neighbouring columns."""
    feature = np.arange(n_features)
    first, offset = feature - feature % GROUP_FEATURES, feature % GROUP_FEATURES
    has_group = first < own.columns.shape[1]
    firsts = np.where(has_group, start + own.columns[:, first * has_group], zeros)
    return (firsts + offset).astype(np.int32)
