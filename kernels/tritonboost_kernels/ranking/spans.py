"""Queries cut and ordered so that programs get like amounts of work."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.ranking.groups import Groups
from tritonboost_kernels.records import Array

# A longer query is shared among programs, in pieces. Changing it changes the last bits of models.
PIECE_ROWS = 512
TILE_WIDTHS = (4, 32, 128, 256, PIECE_ROWS)  # a span goes to the narrowest that holds it
RANKED_ROWS = 64  # of a span of LambdaMART


class Spans(NamedTuple):
    """Ranges of positions, each inside one group. Every field is (spans,)."""

    group: Array  # int32
    first: Array  # int32, like an offset
    length: Array  # int32


class Tiling(NamedTuple):
    """Spans in the order that the query losses' kernels take them.

    A *tile* is the few spans that one program holds, padded to one of `TILE_WIDTHS`. Whole queries
    come first, by that width, and then the *pieces* of those longer than `PIECE_ROWS`.
    """

    spans: Spans
    counts: tuple[int, ...]  # of the spans of each width; the widest include the pieces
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


def tile_queries(groups: Groups) -> Tiling:
    """Cut long queries into pieces, and order all spans by the narrowest tile that holds them."""
    spans = cut_spans(groups, PIECE_ROWS)
    kind = np.searchsorted(TILE_WIDTHS, groups.sizes[spans.group])
    order = np.argsort(kind, kind="stable")
    *counts, n_pieces = np.bincount(kind, minlength=len(TILE_WIDTHS) + 1).tolist()
    counts[-1] += n_pieces
    return Tiling(Spans(*(each[order] for each in spans)), tuple(counts), n_pieces)
