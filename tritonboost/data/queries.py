"""The queries and pairs of a ranking set. X keeps its order; an index map does the grouping."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tritonboost.backends.base import Backend
from tritonboost.data.foreign import on_host
from tritonboost.data.vectors import read_vector, read_weights, refuse_rows
from tritonboost_kernels.ranking.groups import Groups, Queries
from tritonboost_kernels.records import Array


@dataclass(frozen=True)
class RawQueries:
    """The user's arguments about queries and pairs, not yet checked."""

    qid: Any = None
    group: Any = None
    group_weight: Any = None
    pairs: Any = None
    pair_weight: Any = None


@dataclass(frozen=True)
class Grouping:
    """How a set's rows are grouped into queries, and each query's weight."""

    queries: Queries  # on the host
    weights: np.ndarray  # float64 (groups,)

    def place(self, backend: Backend, rows: np.ndarray | None = None) -> Queries:
        """Copy the queries to the device. `rows` may give another order within each query."""
        rows = self.queries.rows if rows is None else rows.astype(np.int32)
        groups = backend.upload_all(self.queries.groups)
        ids = backend.zeros(len(self.queries.ids), np.int32)
        backend.ops.fill_group_ids(groups, None, ids)
        return Queries(groups, None if rows is None else backend.upload(rows), ids)

    def slice_rows(self, rows: slice) -> "Grouping":
        """The grouping of a range of rows, which must hold whole queries."""
        groups, index, ids = self.queries
        own = Queries(
            groups.slice_rows(rows.start, rows.stop),
            None if index is None else index[rows] - rows.start,
            ids[rows] - ids[rows.start],
        )
        return Grouping(own, self.weights[ids[rows.start] :][: len(own.groups.sizes)])

    def query_of_rows(self, backend: Backend) -> Array:
        """Each row's query number, in X's order: int32 (rows,) on the device."""
        queries = self.place(backend)
        backend.ops.fill_group_ids(queries.groups, queries.rows, queries.ids)
        return queries.ids


class QueryReader:
    """Checks the arguments, then groups the rows that are left once weights of zero are dropped."""

    def __init__(self, raw: RawQueries, name: str, table_shape: tuple[int, ...]) -> None:
        self._name = name
        self._pairs = self._pair_weights = self.row_weights = None
        if raw.pairs is not None:
            if raw.group_weight is not None:
                raise ValueError("group_weight does not apply to given pairs. Use pair_weight.")
            self._pairs = _read_pairs(raw.pairs, f"pairs of {name}", table_shape[0])
        self.query_numbers = _read_query_numbers(raw, self._pairs, name, table_shape)
        if self._pairs is not None:
            winners, losers = self.query_numbers[self._pairs.T]
            refuse_rows(winners != losers, f"pairs of {name} joins two queries")
            self._pair_weights = _read_weights_of(
                raw.pair_weight, f"pair_weight of {name}", len(self._pairs), "pair"
            )
        elif raw.pair_weight is not None:
            raise ValueError(f"pair_weight of {name} needs pairs.")
        if raw.group_weight is not None:
            self.row_weights = _read_weights_of(
                raw.group_weight, f"group_weight of {name}", self.query_numbers.max() + 1, "query"
            )[self.query_numbers]

    def group(self, kept: np.ndarray | None) -> Grouping:
        """Group the rows `kept`, or all if None. Pairs with a row that is not kept are dropped."""
        chosen = slice(None) if kept is None else kept
        ids = (
            self.query_numbers if kept is None else _number_by_appearance(self.query_numbers[kept])
        )
        rows = (
            None if (ids[:-1] <= ids[1:]).all() else np.argsort(ids, kind="stable").astype(np.int32)
        )
        ids = ids if rows is None else ids[rows]
        groups = Groups.of_sizes(np.diff(_run_starts(ids), append=len(ids)))
        weights = np.ones(len(groups.sizes))
        if self.row_weights is not None:
            weights[:] = self.row_weights[chosen][
                groups.offsets if rows is None else rows[groups.offsets]
            ]
        if self._pairs is not None and self._pair_weights is not None:
            position = np.full(len(self.query_numbers), -1)
            source = np.arange(len(position))[chosen]
            position[source if rows is None else source[rows]] = np.arange(len(ids))
            pairs = position[self._pairs]
            counts = (pairs >= 0).all(axis=1) & (self._pair_weights > 0)
            if not counts.any():
                raise ValueError(f"Every pair of {self._name} has weight zero, or a row that has.")
            groups = groups.with_pairs(pairs[counts], self._pair_weights[counts])
        return Grouping(Queries(groups, rows, ids), weights)


def _read_query_numbers(
    raw: RawQueries, pairs: np.ndarray | None, name: str, table_shape: tuple[int, ...]
) -> np.ndarray:
    """Each row's query, numbered in the order of first appearance."""
    n_rows = table_shape[0]
    if raw.qid is not None and raw.group is not None:
        raise ValueError(f"Give either qid or group for {name}, not both.")
    if raw.qid is not None:
        return _number_by_appearance(read_vector(raw.qid, f"qid of {name}", table_shape))
    if raw.group is None:
        if pairs is None:
            raise ValueError(
                f"Ranking needs the queries of {name}: qid, with each row's id, or group, with "
                "their sizes. For evaluation sets these are eval_qid and eval_group."
            )
        links = coo_array((np.ones(len(pairs)), pairs.T), (n_rows, n_rows))
        return _number_by_appearance(connected_components(links, directed=False)[1])
    sizes = read_whole_numbers(raw.group, f"group of {name}")
    if sizes.ndim != 1 or (sizes < 1).any():
        raise ValueError(f"group of {name} must be a list of sizes of 1 or more. For ids, use qid.")
    if (total := sum(sizes.tolist())) != n_rows:
        raise ValueError(f"group of {name} sums to {total:,} rows, but X has {n_rows:,}.")
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def _run_starts(ids: np.ndarray) -> np.ndarray:
    return np.append(0, np.flatnonzero(ids[1:] != ids[:-1]) + 1)


def _number_by_appearance(ids: np.ndarray) -> np.ndarray:
    starts = _run_starts(ids)  # usually far fewer to sort than the rows
    _, first, kind = np.unique(ids[starts], return_index=True, return_inverse=True)
    numbers = np.argsort(np.argsort(first)).astype(np.int32)
    return np.repeat(numbers[kind], np.diff(starts, append=len(ids)))


def read_whole_numbers(data: Any, name: str) -> np.ndarray:
    """Convert to an int64 array, and raise if any value is not a whole number."""
    try:
        values = np.asarray(on_host(data), np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be whole numbers: {error}") from None
    if not ((values == np.floor(values)) & (np.abs(values) < 2**53)).all():
        raise ValueError(f"{name} must be whole numbers.")
    return values.astype(np.int64)


def _read_pairs(data: Any, name: str, n_rows: int) -> np.ndarray:
    pairs = read_whole_numbers(data, name)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or len(pairs) == 0:
        raise ValueError(f"{name} must be rows of (winner, loser), but has shape {pairs.shape}.")
    refuse_rows((pairs < 0) | (pairs >= n_rows), f"{name} names a row outside 0 to {n_rows - 1}")
    refuse_rows(pairs[:, 0] == pairs[:, 1], f"{name} pairs a row with itself")
    return pairs


def _read_weights_of(data: Any, name: str, count: int, unit: str) -> np.ndarray:
    if data is None:
        return np.ones(count, np.float32)
    if (shape := np.shape(on_host(data))) != (count,):
        raise ValueError(
            f"{name} must have {count:,} values, one for each {unit}, not shape {shape}."
        )
    return read_weights(data, name, (count,))
