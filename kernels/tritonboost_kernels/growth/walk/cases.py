import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases
from tritonboost_kernels.common.hashing.reference import EVERY_ROW
from tritonboost_kernels.common.samples import (
    give_own_columns,
    make_bins,
    make_features,
    make_leaves,
    make_stream,
    make_trees,
    make_units,
)
from tritonboost_kernels.growth.walk import reference
from tritonboost_kernels.records import (
    GrownTrees,
    Layout,
    RawTable,
    SiftedTable,
    SortedColumns,
    SortedTable,
    WalkedTable,
)

_CHECKED = (
    Case(rows=1, features=1),
    Case(rows=2049, features=3, nodes=11),
    *(Case(rows=130, features=3, nodes=6, trees=2, kind=kind) for kind in ("bins", "sorted")),
    Case(rows=130, features=3, nodes=6, trees=2, kind="own columns"),
)


def _make_walk(size: Size, trees: int, kind: str) -> tuple[WalkedTable, GrownTrees]:
    grown, _ = make_trees(size, trees)
    if kind == "raw":
        return RawTable(make_features(size, missing=True)), grown
    if kind == "sorted":  # a walk reads nothing but the leaves
        unread = Layout(None, None, None, None, None), SortedColumns(None, None)
        return SortedTable(*unread, np.maximum(make_leaves(size, trees), size.nodes - 1)), grown
    bins, leaves = make_bins(size, missing=kind == "bins"), np.zeros((trees, size.rows), np.int32)
    if kind == "bins":
        return bins, grown
    bins = give_own_columns(bins, trees) if kind == "own columns" else bins
    reference.locate_rows(bins, grown, make_stream(), EVERY_ROW, leaves)
    return SiftedTable(bins, (np.maximum(leaves - 1, 0) // 2).astype(np.uint8)), grown


@cases(
    *_CHECKED,
    Case(rows=130, features=3, nodes=6, kind="raw"),
    timed=Case(nodes=64),
    # A sifted row reads its node and one bin.
    bytes_moved=lambda call: 2 * call.margins.size + 2 * call.margins.nbytes,
)
def walk_trees(size: Size, trees: int = 1, kind: str = "sifted") -> Call:
    margins = size.rng().standard_normal((trees, size.rows), np.float32)
    return Call(*_make_walk(size, trees, kind), 0.3, margins)


@cases(
    *_CHECKED,
    Case(rows=130, features=3, nodes=6, unit_rows=4),
    timed=Case(nodes=64),
    bytes_moved=lambda call: 2 * call.leaves.size + call.leaves.nbytes,
)
def locate_rows(size: Size, trees: int = 1, kind: str = "sifted", unit_rows: int = 1) -> Call:
    leaves = np.full((trees, size.rows), -2, np.int32)
    sampling = make_stream(units=make_units(size, unit_rows))
    return Call(*_make_walk(size, trees, kind), sampling, EVERY_ROW // 10 * 9, leaves)
