"""Each op of a fit that a plain function can stand in for, written as calls of that function.

An adapter takes the function, the op that it displaces, and that op's arguments. It reads lists of
nodes on the host and copies rows, so it is for trying a variant out, and no CUDA graph can hold it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tritonboost_kernels.common.routing.reference import (
    decode_split,
    encode_candidate,
    encode_split,
    is_smaller_sibling,
)
from tritonboost_kernels.exact.entries.reference import each_column, read_rows, runs_of, scans_of
from tritonboost_kernels.plain.arrays import Arrays, to_host
from tritonboost_kernels.plain.ranking import BETA, LAMBDA
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.query_losses.reference import QueryLoss
from tritonboost_kernels.records import (
    MISSING_BIN,
    PLANE_BITS,
    Array,
    Bins,
    Constraints,
    Gradients,
    Layout,
    Level,
    Nodes,
    Regularisation,
    Segments,
    SortedColumns,
    TileRuns,
)
from tritonboost_kernels.registry import Function

_ROW = 0xFFFFFFFF  # the part of an entry that is its row


def _build_histograms(
    histogram: Function,
    own: Function,
    bins: Bins,
    gradients: Gradients,
    to_build: Segments,
    histograms: Array,
) -> None:
    """A call for each tree, or in high precision one for each of three planes of 15 bits."""
    on, n_features = Arrays(histograms), len(bins.n_cuts)
    for tree, size in enumerate(to_build.size.tolist()):
        histograms[:size, tree] = 0
        node, places, _ = _list_places(on, to_build, tree)
        if not len(places):
            continue
        if gradients.pairs is not None and to_build.node[tree, 0] == 0:
            entries = on.cast(gradients.pairs[tree][places], np.int64) << 32 | places
        else:
            entries = gradients.entries[tree][places]
        rows, columns = entries & _ROW, slice(n_features)
        table = bins.by_row[rows][:, columns if bins.columns is None else bins.columns[tree]]
        if gradients.wide is None:
            planes = {0: (entries >> 48, entries << 16 >> 48)}
        else:
            # The top plane, which has the sign, goes first: that call is checked, and the lowest
            # plane is often all zeros.
            wide, digits = gradients.wide[tree][rows].T, 2**PLANE_BITS - 1
            planes = {2: wide >> 2 * PLANE_BITS, 1: wide >> PLANE_BITS & digits, 0: wide & digits}
        table, node = on.cast(table, np.uint8), on.cast(node, np.int32) if size > 1 else None
        for index, plane in planes.items():
            sums = histogram(table, *(on.cast(each, np.int16) for each in plane), node, size)
            by_bin = on.xp.moveaxis(sums, 1, 3)
            histograms[:size, tree, :, :, :n_features] += by_bin << index * PLANE_BITS


def _list_places(on: Arrays, segments: Segments, tree: int) -> tuple[Array, Array, np.ndarray]:
    """For a tree's segments end to end: each entry's segment and place, and the offsets."""
    size = int(segments.size[tree])
    start, stop = (to_host(each[tree, :size]) for each in (segments.start, segments.stop))
    offsets = np.cumsum([0, *(stop - start)], dtype=np.int64)
    segment = on.repeat(on.place(stop - start), int(offsets[-1]))
    return segment, on.arange(len(segment)) + on.place(start - offsets[:-1])[segment], offsets


def _scan_histograms(
    best_splits: Function,
    own: Function,
    histograms: Array,
    bins: Bins,
    level: Level,
    rules: Regularisation,
    constraints: Constraints,
    nodes: Nodes,
    left_sums: Array,
    gains: Array | None,
    *,
    max_open: int,
    n_kept: int,
) -> None:
    """A call for each tree, or for each node where nodes have features of their own."""
    if gains is not None or constraints.monotone is not None:
        raise ValueError(
            "best_splits cannot express symmetric trees, monotone_constraints or max_delta_step. "
            "Set grow_policy='depthwise' and neither of those, or replace scan_histograms."
        )
    on, n_features = Arrays(histograms), len(bins.n_cuts)
    for tree, size in enumerate(level.size.tolist()):
        if not size:
            continue
        slots = histograms[:, tree, :, :, :n_features]
        slot, sibling = level.slot[tree, :size], level.sibling_slot[tree, :size]
        sums, is_kept = slots[slot], (sibling >= 0) & (slot < n_kept)
        sums[sibling >= 0] -= slots[sibling[sibling >= 0]]
        slots[slot[is_kept]] = sums[is_kept]
        sums = on.cast(on.xp.moveaxis(sums, 3, 1), np.int64)
        penalties = [float(each[tree]) for each in rules[:3]]
        step = size if constraints.allowed is None else 1
        for first in range(0, size, step):
            allowed = 1 if constraints.allowed is None else constraints.allowed[tree, first]
            limits = bins.has_missing * allowed > 0, bins.n_cuts * allowed
            found = best_splits(sums[first : first + step], *penalties, *limits)
            feature, boundary, missing_left, gain, _ = map(to_host, found)
            best = encode_candidate(gain, encode_split(feature, missing_left.astype(int), boundary))
            index = first + on.arange(step)
            nodes.best[tree][level.node[tree][index]] = on.place(best * (gain > 0))
            left_sums[tree][index, found[0]] = found[4]


def _divide(
    partition: Function, bins: Bins, splits: Array, tree: int, rows: Array, offsets: Array
) -> tuple[Array, Array]:
    """Call `partition` with a tree's splits."""
    on, (feature, missing_left, boundary) = Arrays(rows), decode_split(splits)
    column = feature if bins.columns is None else bins.columns[tree][feature]
    table = on.cast(bins.by_row[:, : len(bins.by_column)], np.uint8)
    return partition(table, column, boundary, missing_left > 0, rows, on.cast(offsets, np.int64))


def _partition_rows(
    partition: Function,
    own: Function,
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    entries: Array,
    child_sizes: Array,
    *,
    max_segments: int,
) -> None:
    on, n_rows = Arrays(entries), len(bins.by_row)
    for tree, size in enumerate(to_partition.size.tolist()):
        _, places, offsets = _list_places(on, to_partition, tree)
        if not len(places):
            continue
        listed, by_row = entries[tree][places], on.empty(n_rows, np.int64)
        by_row[listed & _ROW] = listed
        splits = nodes.split[tree][to_partition.node[tree, :size]]
        rows, ends = _divide(partition, bins, splits, tree, listed & _ROW, on.place(offsets))
        entries[tree][(places + n_rows) % (2 * n_rows)] = by_row[rows]
        child_sizes[tree, :size] += on.cast(ends[1:] - ends[:-1], np.int32).reshape(size, 2)


def _sift_rows(
    partition: Function,
    own: Function,
    bins: Bins,
    nodes: Nodes,
    to_partition: Segments,
    gradients: Gradients,
    row_nodes: Array,
    child_sizes: Array,
    *,
    depth: int,
) -> None:
    """Sifting keeps no lists of rows, so they are made from each row's node."""
    on = Arrays(row_nodes)
    assert gradients.pairs is not None
    if depth == 0:
        row_nodes[:] = 0
    for tree, size in enumerate(to_partition.size.tolist()):
        if not size:
            continue
        parents, pairs = to_partition.node[tree, :size], gradients.pairs[tree]
        segment_of = on.full(nodes.left.shape[1], size, np.int32)
        segment_of[parents] = on.arange(size)
        order, offsets = on.group(segment_of[on.cast(row_nodes[tree], np.int32)], size)
        listed, splits = order[: int(offsets[-1])], nodes.split[tree][parents]
        rows, ends = _divide(partition, bins, splits, tree, listed, offsets)

        children = nodes.left[tree][parents][:, None] + on.arange(2)
        child = on.repeat(ends[1:] - ends[:-1], len(rows))
        row_nodes[tree][rows] = on.cast(children.reshape(-1)[child], np.uint8)
        is_lighter = is_smaller_sibling(to_host(nodes.sums[tree, :, 1][children]))
        ends, starts = ends.tolist(), to_partition.start[tree, :size].tolist()
        for segment, lighter in enumerate(np.flatnonzero(is_lighter)):
            kept = rows[ends[lighter] : ends[lighter + 1]]
            kept = kept[pairs[kept] != 0]
            places = slice(starts[segment], starts[segment] + len(kept))
            gradients.entries[tree, places] = on.cast(pairs[kept], np.int64) << 32 | kept
            child_sizes[tree, segment, 0] += len(kept)


def _scan_gradients(
    segmented_scan: Function,
    own: Function,
    layout: Layout,
    columns: SortedColumns,
    gradients: Gradients,
    level: Level,
    nodes: Nodes,
    runs: TileRuns,
    new_lengths: Array,
) -> None:
    """The op still plans the regrouping. One call then gives the sums carried into all runs."""
    own(layout, columns, gradients, level, nodes, runs, new_lengths)
    on, sides, sizes = Arrays(new_lengths), to_host(runs.sides), to_host(runs.size)
    layout, columns = Layout(*map(to_host, layout)), SortedColumns(*map(to_host, columns))
    gradients = Gradients(*map(to_host, gradients))
    values, heads, n_values = [], [], 0
    ends = np.full(runs.carried_sums.shape, -1)  # each carried sum's place in the result
    for feature, column in each_column(layout, columns):
        moved = np.concatenate([columns.row[column][sides[column] == side] for side in (0, 1)])
        for missing_left, order in scans_of(layout, feature):
            node, derivatives = read_rows(gradients, moved[order])
            size = sizes[listed := runs_of(layout, feature)][order]
            n_passed = (np.cumsum(size) - size)[order]
            for index, amounts in enumerate(derivatives):
                ends[missing_left, listed, index] = np.where(n_passed, n_values + n_passed, 0) - 1
                heads.append(n_values + np.flatnonzero(np.diff(node, prepend=-1)))
                values.append(amounts)
                n_values += len(amounts)
    if n_values:
        offsets = np.concatenate([*heads, [n_values]])
        running = segmented_scan(on.place(np.concatenate(values)), on.place(offsets))
        runs.carried_sums[on.place(ends >= 0)] = running[on.place(ends[ends >= 0])]


def _bin_features(
    bin_features: Function, own: Function, features: Array, cuts: Array, first_row: int, bins: Bins
) -> None:
    on, (n_rows, n_features) = Arrays(features), features.shape
    found = bin_features(on.cast(features, np.float32), on.cast(cuts[:, :MISSING_BIN], np.float32))
    rows = slice(first_row, first_row + n_rows)
    bins.by_row[rows, :n_features], bins.by_column[:n_features, rows] = found, found.T
    bins.has_missing[:n_features] |= (features != features).any(0)


def _adapt_query_loss(name: str) -> Callable[..., None]:
    def derive_query_loss(
        function: Function,
        own: Function,
        loss: QueryLoss,
        queries: Queries,
        margins: Array,
        derivatives: Array,
        maxima: Array,
    ) -> None:
        if loss.name != name:
            own(loss, queries, margins, derivatives, maxima)
            return
        if name == "query_softmax" and (loss.beta, loss.padding) != (BETA, LAMBDA):
            raise ValueError(
                "query_softmax cannot express query_softmax_beta or query_softmax_lambda. Leave "
                "them unset, or replace derive_query_loss."
            )
        on, rows, groups = Arrays(margins), rows_at(queries), queries.groups
        offsets = on.full(len(groups.sizes) + 1, margins.shape[1], np.int64)
        offsets[:-1] = groups.offsets - groups.bias
        weights = None if loss.weights is None else loss.weights[rows]
        found = function(margins[0][rows], loss.targets[rows], offsets, weights)
        for index, values in enumerate(found):
            derivatives[0, index][rows] = values
            maxima[0, index] = on.view(abs(values), np.int32).max()

    return derive_query_loss


# For each plain function that has any: the ops that it stands in for, and their adapters.
ADAPTERS: dict[str, dict[str, Callable[..., Any]]] = {
    "histogram": {"build_histograms": _build_histograms},
    "best_splits": {"scan_histograms": _scan_histograms},
    "partition": {"partition_rows": _partition_rows, "sift_rows": _sift_rows},
    "segmented_scan": {"scan_gradients": _scan_gradients},
    "bin_features": {"bin_features": _bin_features},
    "query_rmse": {"derive_query_loss": _adapt_query_loss("query_rmse")},
    "query_softmax": {"derive_query_loss": _adapt_query_loss("query_softmax")},
}
# For the others: why not, and what to replace in their stead.
NOT_IN_FITS = {
    "quantize": "a fit samples and rounds in one op, with noise of its own: round_gradients",
    "split_to_node": "a fit sorts only once, and then calls find_best_splits and read_splits",
    "ordered_counts": "a fit counts many keys at once, by units of rows, in count_in_order",
    "predict": "a fit walks only the round's new trees, in walk_trees",
}
