"""Queries cut and ordered so that programs get like amounts of work."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.ranking.groups import Groups
from tritonboost_kernels.records import Array

# A longer query is summed in pieces. Changing it changes the last bits of models.
PIECE_ROWS = 512
MOST_ROWS_ALONE = 32 * PIECE_ROWS  # of a query whose pieces one program takes in turn
# About as many rows as a run of queries has, if it is one of even runs, and if it is listed.
_EVEN_RUN_ROWS, _LISTED_RUN_ROWS = 384, 256
_MOST_RUN_ROWS = 8 * PIECE_ROWS  # a program with more would keep the whole launch waiting


class Spans(NamedTuple):
    """Ranges of positions, each inside one group. Every field is (spans,)."""

    group: Array  # int32
    first: Array  # int32, like an offset
    length: Array  # int32


class Tiling(NamedTuple):
    """How the programs of the query losses share out the queries.

    A program takes a *run* of consecutive queries, or one *piece* of a *long* query, which has more
    than `most_rows`. If no `runs` are listed they are *even*, with `even_run_length` queries each.
    """

    bounds: Array  # integers (groups + 1,): each group's first position from 0, then the end
    runs: Array | None = None  # int32 (runs, 2): the first query, and the one after the last
    pieces: Spans | None = None  # in the order of their positions, which count from 0
    most_rows: int = MOST_ROWS_ALONE


class Division(NamedTuple):
    """All queries as spans of at most `PIECE_ROWS`, in the order that LambdaMART takes them."""

    spans: Spans  # the pieces of longer queries in order, then whole queries by falling size
    n_pieces: int


def cut_spans(groups: Groups, longest: int | np.ndarray) -> Spans:
    """Cut each group into spans of `longest` rows, of which the last may be shorter.

    `longest` is one number, or one for each group. `groups` must be on the host.
    """
    limit = np.broadcast_to(longest, groups.sizes.shape)
    counts = -(-groups.sizes // limit)
    group = np.repeat(np.arange(len(counts)), counts)
    skipped = (np.arange(len(group)) - (np.cumsum(counts) - counts)[group]) * limit[group]
    length = np.minimum(groups.sizes[group] - skipped, limit[group])
    return Spans(
        *(each.astype(np.int32) for each in (group, groups.offsets[group] + skipped, length))
    )


def even_run_length(n_queries: int, n_rows: int) -> int:
    """The number of queries in each even run. `n_rows` leaves out those of long queries."""
    return min(max(_EVEN_RUN_ROWS * n_queries // max(n_rows, 1), 1), _EVEN_RUN_ROWS)


def tile_queries(groups: Groups, prefers_even: bool) -> Tiling:
    """Cut long queries into pieces, and gather the others into runs.

    Listed runs balance the work, but must be looked up before any row is read. So a loss with
    little arithmetic `prefers_even` ones, and gets them if none would be far too large.
    """
    bounds = np.append(groups.offsets - groups.bias, np.int32(groups.n_rows))
    # Pieces take a second launch. If that cannot be spared, it may as well take all it can.
    most_rows = 3 * PIECE_ROWS if groups.sizes.max(initial=0) <= 3 * PIECE_ROWS else PIECE_ROWS
    is_long = groups.sizes > most_rows
    long = np.flatnonzero(is_long).astype(np.int32)
    pieces = cut_spans(Groups(groups.sizes[long], bounds[long], 0), PIECE_ROWS)

    even = bounds[:: even_run_length(len(is_long), groups.n_rows)]
    if prefers_even and not len(long) and np.diff(even, append=bounds[-1]).max() <= _MOST_RUN_ROWS:
        runs = np.zeros((0, 2), np.int32)
    else:
        runs = _list_runs(np.where(is_long, 0, groups.sizes))
    return Tiling(bounds, runs, pieces._replace(group=long[pieces.group]), most_rows)


def _list_runs(sizes: np.ndarray) -> np.ndarray:
    """The largest runs go first, or the last of them would run on alone."""
    before = np.append(0, np.cumsum(sizes))
    starts = np.flatnonzero(np.diff(before[:-1] // _LISTED_RUN_ROWS, prepend=-1))
    cuts = np.append(starts, len(sizes))
    order = np.argsort(-(np.diff(before[cuts]) // _LISTED_RUN_ROWS), kind="stable")
    return np.column_stack([cuts[:-1], cuts[1:]])[order].astype(np.int32)


def divide_queries(groups: Groups) -> Division:
    """Cut long queries into pieces, and put short spans last, so that programs end together."""
    spans = cut_spans(groups, PIECE_ROWS)
    sizes = np.minimum(groups.sizes[spans.group], PIECE_ROWS + 1).astype(np.int16)
    order = np.argsort(-sizes, kind="stable")
    return Division(Spans(*(each[order] for each in spans)), int((sizes > PIECE_ROWS).sum()))
