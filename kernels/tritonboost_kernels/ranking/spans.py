"""Queries cut and ordered so that programs get like amounts of work."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.ranking.groups import Groups
from tritonboost_kernels.records import Array

LONGEST_WHOLE = 1536  # a longer query is shared among programs, in pieces
PIECE_ROWS = 512  # changing this or the above changes the last bits of models
LONGEST_MIDDLE = 128
LONGEST_NARROW = 8
RANKED_ROWS = 64  # of a span of LambdaMART


class Spans(NamedTuple):
    """Runs of positions, each inside one group."""

    group: Array  # int32
    first: Array  # int32, like an offset
    length: Array  # int32


class Tiling(NamedTuple):
    """The pieces of long queries, then whole queries: the wide, the middle and the narrow ones."""

    spans: Spans
    n_pieces: int
    n_wide: int  # the pieces included
    n_middle: int


def cut_spans(groups: Groups, longest: int | np.ndarray) -> Spans:
    """`longest` may differ by group."""
    limit = np.broadcast_to(longest, groups.sizes.shape)
    counts = -(-groups.sizes // limit)
    group = np.repeat(np.arange(len(counts)), counts)
    skipped = (np.arange(len(group)) - (np.cumsum(counts) - counts)[group]) * limit[group]
    length = np.minimum(groups.sizes[group] - skipped, limit[group])
    return Spans(
        *(each.astype(np.int32) for each in (group, groups.offsets[group] + skipped, length))
    )


def cut_long_queries(groups: Groups) -> Spans:
    return cut_spans(groups, np.where(groups.sizes > LONGEST_WHOLE, PIECE_ROWS, LONGEST_WHOLE))


def tile_queries(groups: Groups) -> Tiling:
    spans = cut_long_queries(groups)
    sizes = groups.sizes[spans.group]
    # Rounded sizes keep more neighbours together, and neighbours share lines of memory.
    step = np.where(sizes > LONGEST_NARROW, 32, 4)
    order = np.argsort(-sizes // step * step, kind="stable")
    n_pieces, n_wide, n_above_narrow = (
        int((sizes > size).sum()) for size in (LONGEST_WHOLE, LONGEST_MIDDLE, LONGEST_NARROW)
    )
    return Tiling(
        Spans(*(each[order] for each in spans)), n_pieces, n_wide, n_above_narrow - n_wide
    )
