"""Rows in groups, one group for each query, on the host or a device.

A *position* is a row's place once the groups are laid end to end. Offsets and pairs count positions
in the whole data set, and ops subtract `bias`, so that a part of the data set is a view.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tritonboost_kernels.records import MAX_ROWS, Array


class Groups(NamedTuple):
    """The sizes and offsets of consecutive groups, and any pairs that the user gave."""

    sizes: Array  # int32 (groups,), none of them 0
    offsets: Array  # int32 (groups,): each group's first position
    bias: int  # the first position of all
    pair_offsets: Array | None = None  # int64 (groups + 1,), counted in the whole data set's pairs
    pairs: Array | None = None  # int32 (pairs, 2): the winner's and the loser's position, by group
    pair_weights: Array | None = None  # float32 (pairs,)
    longest: int = MAX_ROWS  # no group has more rows. The host knows it without asking the device

    @staticmethod
    def of_sizes(sizes: np.ndarray) -> "Groups":
        """Groups of these sizes, from position 0 on, with no pairs."""
        offsets = (np.cumsum(sizes) - sizes).astype(np.int32)
        return Groups(sizes.astype(np.int32), offsets, 0, longest=int(sizes.max(initial=0)))

    def with_pairs(self, pairs: np.ndarray, weights: np.ndarray) -> "Groups":
        """A copy with `pairs`, (pairs, 2) positions of winner and loser, and their `weights`.

        `pairs` may come in any order. Both positions of each must be in one group.
        """
        group = np.searchsorted(self.offsets, pairs[:, 0], "right") - 1
        order = np.argsort(group, kind="stable")
        return self._replace(
            pair_offsets=np.searchsorted(group[order], np.arange(len(self.sizes) + 1)),
            pairs=pairs[order].astype(np.int32),
            pair_weights=weights[order],
        )

    @property
    def n_rows(self) -> int:
        """The number of rows in all groups together."""
        return int(self.offsets[-1] + self.sizes[-1]) - self.bias if len(self.sizes) else 0

    def slice_rows(self, start: int, stop: int) -> "Groups":
        """A view of the groups from row `start` to `stop`, both counted from this one's first.

        Raises ValueError if either is out of range, or would cut a group in two.
        """
        if not 0 <= start <= stop <= self.n_rows:
            raise ValueError(f"Rows {start} to {stop} are not among the {self.n_rows} rows.")
        first, last = self._groups_before(start), self._groups_before(stop)
        for row, group in (start, first), (stop, last):
            if self._row_of(group) != row:
                raise ValueError(f"A cut at row {row} would fall inside group {group - 1}.")
        view = self._replace(
            sizes=self.sizes[first:last], offsets=self.offsets[first:last], bias=self.bias + start
        )
        if self.pair_offsets is None or self.pairs is None or self.pair_weights is None:
            return view
        pairs = slice(*(int(self.pair_offsets[at] - self.pair_offsets[0]) for at in (first, last)))
        return view._replace(
            pair_offsets=self.pair_offsets[first : last + 1],
            pairs=self.pairs[pairs],
            pair_weights=self.pair_weights[pairs],
        )

    def stripe(self, worker: int, n_workers: int) -> "Groups":
        """A worker's run of whole groups. Each cut is at the boundary nearest to an even share."""
        if not 0 <= worker < n_workers:
            raise ValueError(f"worker must be from 0 to {n_workers - 1}, not {worker}.")
        cuts = (self._boundary_near(self.n_rows * at // n_workers) for at in (worker, worker + 1))
        return self.slice_rows(*cuts)

    def batches(self, n_rows: int) -> Iterator[tuple[slice, "Groups"]]:
        """Views of about `n_rows` rows each, with their places among this one's rows."""
        n_batches = -(-self.n_rows // n_rows)
        for index in range(n_batches):
            if (batch := self.stripe(index, n_batches)).n_rows:
                start = batch.bias - self.bias
                yield slice(start, start + batch.n_rows), batch

    def _groups_before(self, row: int) -> int:
        return int((self.offsets < self.bias + row).sum())

    def _row_of(self, group: int) -> int:
        return int(self.offsets[group]) - self.bias if group < len(self.sizes) else self.n_rows

    def _boundary_near(self, row: int) -> int:
        after = self._groups_before(row)
        below, above = self._row_of(max(after - 1, 0)), self._row_of(after)
        return below if row - below < above - row else above


class Queries(NamedTuple):
    """Groups, with the maps from a position to its row and to its group."""

    groups: Groups
    rows: Array | None  # int32: the row at each position. None if the rows are in order
    ids: Array  # int32: the group at each position


def rows_at(queries: Queries, positions: Array = slice(None)) -> Array:
    """The rows at `positions`, by default all, as an index into arrays in the rows' order."""
    return positions if queries.rows is None else queries.rows[positions]


def ranks_within(groups: Groups) -> np.ndarray:
    """Each position's place in its group, counted from 0: integers (rows,)."""
    return np.arange(groups.n_rows) - np.repeat(groups.offsets - groups.bias, groups.sizes)
